#include "rlx/CAPI/Handles.h"

/// For when there is no memory to describe an error with.
static RlxError outOfMemory{"", "out of memory"};

static std::string describeCurrentException() {
  try {
    throw;
  } catch (const std::bad_alloc &) {
    return outOfMemory.description;
  } catch (const std::exception &error) {
    return error.what();
  } catch (...) {
    return "an exception of an unknown type was thrown";
  }
}

RlxError *rlxc::makeError(const char *operation) noexcept {
  try {
    return new RlxError{operation, describeCurrentException()};
  } catch (const std::bad_alloc &) {
    return &outOfMemory;
  }
}

const char *rlxErrorGetOperation(const RlxError *error) {
  return error ? error->operation.c_str() : "";
}

const char *rlxErrorGetDescription(const RlxError *error) {
  return error ? error->description.c_str() : "";
}

void rlxErrorDestroy(RlxError *error) {
  if (error != &outOfMemory)
    delete error;
}
