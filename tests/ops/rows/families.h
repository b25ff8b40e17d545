// The op table, a file for each family.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

Rows pointwise_rows();
Rows creation_rows();
Rows shape_rows();
Rows indexing_rows();
Rows reduction_rows();
Rows product_rows();
Rows pooling_rows();
Rows normalization_rows();
Rows update_rows();
Rows advanced_indexing_rows();
Rows complex_rows();
Rows fourier_rows();
Rows images_rows();
Rows layers_rows();
Rows linear_algebra_rows();
Rows multibox_rows();
Rows ordering_rows();
Rows rearranging_rows();
Rows recurrent_rows();
Rows samplers_rows();
Rows scans_rows();
Rows statistics_rows();
Rows einsum_rows();
Rows region_rows();
Rows factorization_rows();
Rows loss_rows();
Rows transformer_rows();

}  // namespace tenon::test
