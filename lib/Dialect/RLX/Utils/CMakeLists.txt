rlx_add_library(RLXDialectUtils
  ComplexTerm.cpp
  Extents.cpp
  Formula.cpp
  TensorBuilder.cpp
  DEPENDS RLXDialect)
