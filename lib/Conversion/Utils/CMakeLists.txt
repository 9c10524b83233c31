rlx_add_library(RLXConversionUtils
  Codes.cpp
  Convolution.cpp
  Elimination.cpp
  Entries.cpp
  Fourier.cpp
  LinearAlgebra.cpp
  Reflections.cpp
  Schur.cpp
  Sliding.cpp
  SpecialFunctions.cpp
  Windows.cpp
  DEPENDS RLXDialectUtils)
