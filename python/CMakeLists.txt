# The component `Python` is the package `rlx`, with the tools and the libraries
# in its own bin/ and lib/.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

set(component COMPONENT Python EXCLUDE_FROM_ALL)
add_custom_target(rlx-python DEPENDS rlx-compile rlx-opt rlx-run)
foreach(name Runtime Compiler Mesh)
  if(NOT TARGET RLX${name})
    continue()
  endif()
  string(TOLOWER _${name} module)
  nanobind_add_module(${module} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN rlx
    native/Binding.cpp native/GpuArrays.cpp native/Interrupts.cpp native/${name}.cpp)
  target_link_libraries(${module} PRIVATE RLX${name})
  set_target_properties(${module} PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  add_dependencies(rlx-python ${module})
  install(TARGETS ${module} DESTINATION rlx ${component})
  install(TARGETS RLX${name} DESTINATION rlx/lib ${component})
endforeach()
target_sources(_runtime PRIVATE native/Callbacks.cpp)

install(TARGETS rlx-compile rlx-opt rlx-run DESTINATION rlx/bin ${component})
install(FILES ${PROJECT_BINARY_DIR}/ops.py DESTINATION rlx ${component})
install(DIRECTORY rlx DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
