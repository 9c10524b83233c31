rlx_add_library(RLXTransforms
  Band.cpp
  Raise.cpp
  RaiseActivations.cpp
  RaiseAttention.cpp
  RaiseNormalizations.cpp
  RaiseRotary.cpp
  ResolveExtents.cpp
  StretchExtents.cpp
  DEPENDS RLXDialectUtils)
