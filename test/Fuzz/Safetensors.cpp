// Each tensor of a file that is accepted must lie inside it.

#include "Fuzz.h"

#include "rlx/Runtime/Core/Parameters.h"

using namespace rlxrt;

static void load(std::string contents) {
  auto file = std::make_shared<FileContents>(std::move(contents));
  Parameters parameters;
  parameters.load(file);
  for (const std::string &name : parameters.getNames())
    if (const TensorView &view = parameters.find(name)->view; view.type.element)
      expect(isInside(expectNoError([&] { return view.getBytes(); }),
                      file->getBytes()));
}

/// An input that starts with `{` is a header, since a mutation of one would
/// seldom keep its length right.
void fuzz(std::string_view input) {
  if (!input.starts_with('{'))
    return load(std::string(input));
  uint64_t size = input.size();
  load(std::string(asText(std::as_bytes(std::span(&size, 1))))
           .append(input)
           .append(256, '\1'));
}
