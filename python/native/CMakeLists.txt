# The extension modules, which use only the C API. By itself this builds them
# against a finished RLX, for another Python than that was built with.
if(NOT TARGET RLX::Runtime)
  cmake_minimum_required(VERSION 3.26)
  project(RLXPython CXX)
  set(CMAKE_CXX_STANDARD 20)
  find_package(RLX REQUIRED CONFIG)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
endif()

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

add_custom_target(rlx-python)
foreach(name Runtime Compiler Mesh)
  if(NOT TARGET RLX::${name})
    continue()
  endif()
  string(TOLOWER _${name} module)
  # nanobind takes the stable ABI from Python 3.12 on.
  nanobind_add_module(${module} STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN rlx
    Binding.cpp GpuArrays.cpp Interrupts.cpp ${name}.cpp)
  target_link_libraries(${module} PRIVATE RLX::${name})
  set_target_properties(${module} PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  add_dependencies(rlx-python ${module})
  install(TARGETS ${module} DESTINATION rlx COMPONENT Python EXCLUDE_FROM_ALL)
endforeach()
target_sources(_runtime PRIVATE Callbacks.cpp)
