rlx_add_library(RLXLinalgToRLX
  ControlFlow.cpp
  Elementwise.cpp
  LinalgToRLX.cpp
  Reader.cpp
  Structured.cpp
  TMTensor.cpp
  Tensors.cpp
  DEPENDS RLXLegalize RLXTorchDialect)
