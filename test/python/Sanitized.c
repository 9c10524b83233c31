// Python with the sanitizers' runtime in it, for the preset `asan`. Preloading
// that instead would also put it into every program that a test starts.

#include <Python.h>

/// Python and the frameworks leak, and are not compiled with the same library.
const char *__asan_default_options(void) {
  return "detect_leaks=0:alloc_dealloc_mismatch=0:new_delete_type_mismatch=0";
}

int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
