add_library(RLXRuntimeDevices STATIC Blas.cpp Devices.cpp ImmediateDevice.cpp LibraryDevice.cpp)
target_link_libraries(RLXRuntimeDevices PUBLIC RLXRuntimeCore)
# The emulator gets its kernels from the compiler.
if(RLX_BUILD_COMPILER)
  target_sources(RLXRuntimeDevices PRIVATE
    AccessCounter.cpp
    BackgroundWork.cpp
    EmulatedBlock.cpp
    EmulatedMemory.cpp
    Emulator.cpp
    Fiber.cpp
    WarpInstructions.cpp)
  target_link_libraries(RLXRuntimeDevices PRIVATE Boost::context)
endif()
target_compile_options(RLXRuntimeDevices PRIVATE ${RLX_CALLS_GENERATED_CODE})

# A driver needs its vendor's header now, and its library only when it is used.
find_path(CUDA_INCLUDE_DIR cuda.h
  HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_path(CUBLAS_INCLUDE_DIR cublas_v2.h HINTS ${CUDA_INCLUDE_DIR})
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h
  HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
foreach(vendor CUDA CUBLAS HIP)
  if(${vendor}_INCLUDE_DIR)
    target_sources(RLXRuntimeDevices PRIVATE ${vendor}.cpp)
    target_include_directories(RLXRuntimeDevices SYSTEM PRIVATE ${${vendor}_INCLUDE_DIR})
    target_compile_definitions(RLXRuntimeDevices PRIVATE RLX_HAS_${vendor})
  else()
    message(STATUS "No ${vendor} headers, and so the runtime will not call it")
  endif()
endforeach()
target_compile_definitions(RLXRuntimeDevices PRIVATE __HIP_PLATFORM_AMD__)
