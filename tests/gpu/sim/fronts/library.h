// What a front tells the core about itself. Each exports a pointer to one, as tenon_sim_library.
#pragma once

struct SimLibrary {
  int version;       // CUDA's form, such as 12090, or cuDNN's, such as 91002
  int cuda;          // the CUDA release that it was built for
  int needs_parts;   // set in libcudnn, which only forwards to its sub-libraries
  int loaded_parts;  // how many of those the core has loaded for it
  int mixed_parts;   // whether their versions differ
};
