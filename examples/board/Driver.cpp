// Drives dense_relu.v through Verilator, as it would a board through its pins.

#include "Vdense_relu.h"
#include "rlx-c/Board.h"

#include <array>
#include <span>
#include <string>

namespace {

constexpr size_t kInputElems = 16, kOutputElems = 8, kMaxClocks = 100;

/// The ops that the circuit does.
constexpr const char *kTarget = R"(
name: dense_relu
ops:
  - constant
  - cast
  - matmul: {types: [i32]}
  - binary: {kinds: [shr, min, max], types: [i32]}
)";

struct Board {
  Board() {
    circuit.reset = 1;
    tick();
    circuit.reset = 0;
    for (circuit.id_address = 0; circuit.eval(), circuit.id_letter;
         ++circuit.id_address)
      id += static_cast<char>(circuit.id_letter);
  }

  void tick() {
    for (uint8_t level : {0, 1}) {
      circuit.clock = level;
      circuit.eval();
    }
  }

  /// Returns how many results have come out in time.
  size_t run(std::span<const uint8_t> input) {
    circuit.in_valid = 1;
    for (uint8_t element : input) {
      circuit.in_data = element;
      tick();
    }
    circuit.in_valid = 0;
    size_t count = 0;
    for (size_t clock = 0; clock < kMaxClocks && count < output.size();
         ++clock, tick())
      if (circuit.out_valid)
        output[count++] = circuit.out_data;
    return count;
  }

  Vdense_relu circuit;
  std::string id;
  std::array<uint8_t, kOutputElems> output{};
};

const char *openBoard(void **board) {
  *board = new (std::nothrow) Board;
  return *board ? nullptr : "out of memory";
}

const char *execute(void *handle, const void *input, const void **output,
                    size_t *count) {
  Board &board = *static_cast<Board *>(handle);
  *count = board.run({static_cast<const uint8_t *>(input), kInputElems});
  *output = board.output.data();
  return *count == 0 ? "the circuit does not answer" : nullptr;
}

} // namespace

const RlxBoardDriver *rlxGetBoardDriver() {
  static const RlxBoardDriver driver{
      RLX_BOARD_VERSION,
      {"dense16x8-relu-int8-v1", kInputElems, kOutputElems, "i8", kTarget},
      openBoard,
      [](void *board) { return static_cast<Board *>(board)->id.c_str(); },
      execute,
      [](void *board) { delete static_cast<Board *>(board); }};
  return &driver;
}
