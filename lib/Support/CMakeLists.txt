rlx_add_library(RLXSupport
  Locations.cpp
  RuntimeTypes.cpp
  Source.cpp
  DEPENDS RLXRuntime)
