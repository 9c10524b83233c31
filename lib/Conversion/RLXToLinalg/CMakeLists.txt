rlx_add_library(RLXToLinalg
  Attention.cpp
  Blocks.cpp
  Contraction.cpp
  ControlFlow.cpp
  Custom.cpp
  Elementwise.cpp
  Indexing.cpp
  IntegerCodes.cpp
  LinalgBuilder.cpp
  Movement.cpp
  RLXToLinalg.cpp
  Reduction.cpp
  Routines.cpp
  Scalars.cpp
  Source.cpp
  Window.cpp
  DEPENDS RLXExecDialect RLXLegalize)
