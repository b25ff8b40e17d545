// The transport between the ranks of a job. MPI is one, and takes a GPU's data through the host. A
// transport between GPUs, such as NCCL, would implement the same calls on the tensors as they lie.
#pragma once

#include "array/tensor.h"

namespace tn::distributed {

// Every rank makes the same calls in the same order, one at a time, on dense vectors of the same
// length and dtype. A result is on its argument's device, and may be in its argument's storage. A
// call that fails or runs out of time throws kState, and after that only abort() may be called.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // The library and its version.
  virtual std::string name() const = 0;

  // Of float32, float64 or int64. Every rank gets the same bits.
  virtual Tensor sum(Tensor vector, bool averaged) = 0;
  virtual Tensor broadcast(Tensor vector, int root) = 0;
  // The vectors of all ranks, as the rows of a matrix.
  virtual Tensor gather(Tensor vector) = 0;

  // Whether the host program started the library, and so will end it.
  virtual bool is_borrowed() const = 0;
  // Ends this rank's part in a job that went well.
  virtual void finish() = 0;
  // Ends every process of the job, this one included.
  virtual void abort(int status) = 0;
};

}  // namespace tn::distributed
