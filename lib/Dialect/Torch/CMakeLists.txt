rlx_add_library(RLXTorchDialect
  TMTensorDialect.cpp
  TorchDialect.cpp)
