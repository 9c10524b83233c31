// What ranks send each other. The first byte says which message the rest is.

#include "Fuzz.h"

#include "rlx/Runtime/Mesh/Caps.h"
#include "rlx/Runtime/Mesh/Direct/Program.h"
#include "rlx/Runtime/Mesh/Stream.h"

using namespace rlxrt;

/// Decodes, and checks that encoding has lost nothing.
template <typename... T>
static std::tuple<T...> read(std::string_view bytes) {
  auto decodeAll = [](std::string_view from) {
    std::tuple<T...> values;
    std::apply([&](T &...value) { decode(1, from, value...); }, values);
    return values;
  };
  std::tuple<T...> values = decodeAll(bytes);
  std::string written = std::apply(encode<T...>, values);
  expect(written.size() <= bytes.size() &&
         std::apply(encode<T...>, expectNoError([&] {
                      return decodeAll(written);
                    })) == written);
  return values;
}

static void readActivation(std::string_view bytes) {
  auto [ending, names, types, places] =
      read<std::optional<Ending>, std::vector<std::string>,
           std::vector<TensorType>, std::vector<std::optional<int64_t>>>(bytes);
  expect(!ending || !ending->str().empty());
  for (const TensorType &type : types)
    expect(type.getByteSize() >= 0);
}

static void readPlacement(std::string_view bytes) {
  auto [caps, stage] = read<Caps, StageSpec>(bytes);
  std::string device = caps.checkAccepts(stage);
  expect(std::ranges::count(caps.devices, device) != 0);
}

static void readRecords(std::string_view bytes) {
  auto [records] = read<std::vector<direct::RankRecord>>(bytes);
  if (records.empty())
    return;
  direct::Topology topology(records, 0);
  for (int peer : topology.getOwn().peers)
    expect(records[peer].getSlotFor(0) >= 0);
}

void fuzz(std::string_view input) {
  if (input.empty())
    return;
  std::string_view bytes = input.substr(1);
  switch (static_cast<uint8_t>(input.front()) % 5) {
  case 0:
    return readActivation(bytes);
  case 1:
    return readPlacement(bytes);
  case 2:
    return readRecords(bytes);
  case 3:
    direct::judge(std::get<0>(read<std::vector<direct::Findings>>(bytes)));
    return;
  default:
    expect(static_cast<char>(std::get<0>(
               read<MessageKind, std::string>(bytes))) == bytes.front());
  }
}
