#ifndef RLX_RUNTIME_MESH_DIRECT_COMMAND_H
#define RLX_RUNTIME_MESH_DIRECT_COMMAND_H

// One step of a one-sided program. docs/formats.md has the layout.

#include <array>
#include <cstdint>

namespace rlxrt::direct {

enum Opcode : uint8_t { kLoadArg, kPut, kGet, kAccumulate, kNotify, kWait };
enum DataType : uint8_t { kUInt8, kInt32, kInt64, kFloat32, kFloat64 };
enum Reduction : uint8_t { kSum, kProduct, kMin, kMax };

constexpr uint64_t kMaxArguments = 13;

using EncodedCommand = std::array<uint8_t, 32>;

/// The fields are wider than they are packed, so that none is cut off unseen.
struct Command {
  /// Throws for a field that is over its limit.
  EncodedCommand encode() const;
  static Command decode(const EncodedCommand &bytes);
  bool operator==(const Command &) const = default;

  bool isTransfer() const {
    return opcode == kPut || opcode == kGet || opcode == kAccumulate;
  }

  uint64_t opcode = 0, dtype = 0, reduction = 0;
  uint64_t channel = 0, slot = 0, window = 0;
  /// For a transfer: the local offset, the remote offset and the length.
  ///
  /// For `kLoadArg`, whose `slot` is an argument register: which argument,
  /// which command it goes into, and which of that command's words.
  std::array<uint64_t, 3> words{};
};

} // namespace rlxrt::direct

#endif // RLX_RUNTIME_MESH_DIRECT_COMMAND_H
