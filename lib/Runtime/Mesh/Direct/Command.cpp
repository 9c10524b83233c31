#include "rlx/Runtime/Mesh/Direct/Command.h"

#include "rlx/Runtime/Core/Error.h"

#include <bit>

namespace rlxrt::direct {
namespace {

struct Field {
  uint64_t getLimit() const { return (uint64_t{1} << bits) - 1; }

  const char *name;
  uint64_t Command::*member;
  int shift, bits;
};

constexpr Field kFields[] = {{"opcode", &Command::opcode, 0, 8},
                             {"dtype", &Command::dtype, 8, 4},
                             {"reduce op", &Command::reduction, 12, 4},
                             {"channel", &Command::channel, 16, 16},
                             {"slot", &Command::slot, 32, 16},
                             {"window", &Command::window, 48, 16}};

using Words = std::array<uint64_t, 4>;
static_assert(std::endian::native == std::endian::little);

} // namespace

EncodedCommand Command::encode() const {
  Words packed{0, words[0], words[1], words[2]};
  for (const Field &field : kFields) {
    uint64_t value = this->*field.member;
    if (value > field.getLimit())
      throw Error("cannot pack the {} {}: the limit is {}", field.name, value,
                  field.getLimit());
    packed[0] |= value << field.shift;
  }
  return std::bit_cast<EncodedCommand>(packed);
}

Command Command::decode(const EncodedCommand &bytes) {
  auto packed = std::bit_cast<Words>(bytes);
  Command command;
  for (const Field &field : kFields)
    command.*field.member = packed[0] >> field.shift & field.getLimit();
  command.words = {packed[1], packed[2], packed[3]};
  return command;
}

} // namespace rlxrt::direct
