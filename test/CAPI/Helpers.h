#ifndef RLX_TEST_CAPI_HELPERS_H
#define RLX_TEST_CAPI_HELPERS_H

#include "CAPI/Compile.h"

#include <gtest/gtest.h>

#include <span>

/// The description, which is empty for no error.
inline std::string describe(RlxError *error) {
  std::string text = rlxErrorGetDescription(error);
  rlxErrorDestroy(error);
  return text;
}

template <typename Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle *)>;

inline Owned<RlxArray> wrap(std::span<float> values, bool isWritable = true) {
  int64_t length = std::ssize(values);
  RlxArray *array = nullptr;
  EXPECT_EQ(describe(rlxArrayWrap({"f32", 1, &length}, values.data(),
                                  isWritable, nullptr, nullptr, &array)),
            "");
  return {array, rlxArrayDestroy};
}

inline std::span<float> view(const Owned<RlxArray> &array) {
  void *data = nullptr;
  EXPECT_EQ(describe(rlxArrayGetData(array.get(), &data)), "");
  return {static_cast<float *>(data),
          static_cast<size_t>(rlxArrayGetType(array.get()).shape[0])};
}

inline Owned<RlxProgram> load(std::string_view source,
                              const RlxLoader *loader = nullptr) {
  std::string artifact = compileOrDescribe(source, "w");
  RlxProgram *program = nullptr;
  EXPECT_EQ(describe(rlxProgramLoadBytes(loader, artifact.data(),
                                         artifact.size(), &program)),
            "");
  return {program, rlxProgramDestroy};
}

/// The first result; null if the call fails, which `error` then describes.
inline Owned<RlxArray> run(const Owned<RlxProgram> &program,
                           std::vector<RlxArray *> arrays,
                           std::string *error = nullptr) {
  RlxVector *inputs = nullptr, *results = nullptr;
  RlxArray *first = nullptr;
  EXPECT_EQ(describe(rlxVectorSetList(&inputs, arrays.data(), arrays.size())),
            "");
  std::string text = describe(rlxProgramRun(program.get(), inputs, &results));
  rlxErrorDestroy(rlxVectorGet(results, 0, &first));
  rlxVectorDestroy(inputs);
  rlxVectorDestroy(results);
  if (error)
    *error = text;
  return {first, rlxArrayDestroy};
}

constexpr std::string_view kSquare = R"(
  func.func @main(%x: tensor<?xf32> {rlx.name = "x"}) -> tensor<?xf32> {
    %y = rlx.binary mul %x, %x : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
    return %y : tensor<?xf32>
  })";

#endif // RLX_TEST_CAPI_HELPERS_H
