rlx_add_library(RLXConversionUtils
  Codes.cpp
  Convolution.cpp
  Fourier.cpp
  LinearAlgebra.cpp
  SpecialFunctions.cpp
  Windows.cpp
  DEPENDS RLXDialectUtils)
