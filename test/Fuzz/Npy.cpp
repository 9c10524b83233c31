// An array that is read must be the same after it is written and read again.

#include "rlx/Runtime/Core/Npy.h"

#include "Fuzz.h"

using namespace rlxrt;

void fuzz(std::string_view input) {
  Tensor tensor = readNpy(asBytes(input), nullptr);
  std::string_view data = asText(tensor.getView().getBytes());
  std::string file = formatNpyHeader(tensor.type).append(data);
  Tensor again = expectNoError(
      [&] { return readNpy(asBytes(file), tensor.type.element); });
  expect(again.type == tensor.type &&
         asText(again.getView().getBytes()) == data);
}
