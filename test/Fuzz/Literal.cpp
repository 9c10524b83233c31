// A value like `2x2xf32=1 2 3 4` must be the same after it is printed and read.

#include "rlx/Runtime/Core/Literal.h"

#include "Fuzz.h"

using namespace rlxrt;

void fuzz(std::string_view input) {
  size_t equals = std::min(input.find('='), input.size());
  TensorType type = TensorType::parse(input.substr(0, equals));
  // One number may rightly fill gigabytes.
  constexpr int64_t maxElements = 1 << 12;
  if (type.isStatic() && type.getNumElements() > maxElements)
    return;
  Tensor tensor =
      parseElements(type, input.substr(std::min(equals + 1, input.size())));
  std::string text = formatLiteral(tensor.getView(), maxElements);
  Tensor again = expectNoError(
      [&] { return parseElements(type, text.substr(text.find('=') + 1)); });
  expect(!findMismatch(again.getView(), tensor.getView()));
}
