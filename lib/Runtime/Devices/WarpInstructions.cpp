#include "WarpInstructions.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/ShortFloat.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace rlxrt {

using Lanes = std::span<const LaneRegisters>;

float widen(uint16_t bits, bool isBF16) {
  constexpr ShortFloat f16{.exponentBits = 5, .mantissaBits = 10, .bias = 15};
  return isBF16 ? std::bit_cast<float>(uint32_t{bits} << 16)
                : static_cast<float>(f16.decode(bits));
}

std::pair<size_t, size_t> placeInFragment(size_t lane, size_t index) {
  return {lane / 4 + index / 2 % 2 * 8,
          lane % 4 * 2 + index % 2 + index / 4 * 8};
}

/// The operands are a mask of members, the value, the lanes' XOR, and a word
/// with the last lane of a segment and the mask of segments.
static void shuffleButterfly(Lanes lanes) {
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    const uint32_t *operands = lanes[lane].operands;
    if (operands[0] != UINT32_MAX)
      throw Error("a shuffle leaves out some lanes of its warp");
    uint32_t segments = operands[3] >> 8 & 31,
             source = lane ^ (operands[2] & 31);
    bool isInRange =
        source <= ((lane & segments) | (operands[3] & 31 & ~segments));
    lanes[lane].results[0] = lanes[isInRange ? source : lane].operands[1];
    lanes[lane].results[1] = isInRange;
  }
}

/// The operands are four times the lane to read, and the value.
static void permute(Lanes lanes) {
  for (const LaneRegisters &lane : lanes)
    lane.results[0] = lanes[lane.operands[0] / 4 % lanes.size()].operands[1];
}

/// The operands are the value, and the AND, OR and XOR masks that give the lane
/// to read within a group of 32.
static void swizzle(Lanes lanes) {
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    uint32_t masks = lanes[lane].operands[1];
    if (masks >> 15 != 0)
      throw Error("a swizzle has a mode that is not emulated");
    uint32_t source = ((lane & masks) | masks >> 5) ^ masks >> 10;
    lanes[lane].results[0] = lanes[(lane & 32) | (source & 31)].operands[0];
  }
}

namespace {

/// `D = A * B + C` with a depth of 16. A lane's operands are its elements of A
/// and of B, two to a word, and then those of C.
struct MatrixProduct {
  float getHalf(size_t lane, size_t index) const {
    return widen(lanes[lane].operands[index / 2] >> (index % 2 * 16), isBF16);
  }

  void setSum(size_t lane, size_t firstWord, size_t index, size_t row,
              size_t column) const {
    auto sum = std::bit_cast<float>(lanes[lane].operands[firstWord + index]);
    for (size_t k = 0; k < 16; ++k)
      sum += a[row][k] * b[column][k];
    lanes[lane].results[index] = std::bit_cast<uint32_t>(sum);
  }

  void mma();
  void mfma();
  void wmma();

  Lanes lanes;
  bool isBF16;
  /// B is transposed.
  float a[16][16] = {}, b[16][16] = {};
};

} // namespace

void MatrixProduct::mma() {
  for (size_t lane = 0; lane < 32; ++lane) {
    for (size_t i = 0; i < 8; ++i) {
      auto [row, k] = placeInFragment(lane, i);
      a[row][k] = getHalf(lane, i);
    }
    for (size_t i = 0; i < 4; ++i)
      b[lane / 4][lane % 4 * 2 + i % 2 + i / 2 * 8] = getHalf(lane, 8 + i);
  }
  for (size_t lane = 0; lane < 32; ++lane)
    for (size_t i = 0; i < 4; ++i) {
      auto [row, column] = placeInFragment(lane, i);
      setSum(lane, 6, i, row, column);
    }
}

void MatrixProduct::mfma() {
  for (size_t lane = 0; lane < 64; ++lane)
    for (size_t i = 0; i < 4; ++i) {
      a[lane % 16][lane / 16 * 4 + i] = getHalf(lane, i);
      b[lane % 16][lane / 16 * 4 + i] = getHalf(lane, 4 + i);
    }
  for (size_t lane = 0; lane < 64; ++lane)
    for (size_t i = 0; i < 4; ++i)
      setSum(lane, 4, i, lane / 16 * 4 + i, lane % 16);
}

void MatrixProduct::wmma() {
  for (size_t lane = 0; lane < 16; ++lane) {
    if (!std::equal(lanes[lane].operands, lanes[lane].operands + 16,
                    lanes[lane + 16].operands))
      throw Error("the halves of a wave give WMMA different factors");
    for (size_t k = 0; k < 16; ++k) {
      a[lane][k] = getHalf(lane, k);
      b[lane][k] = getHalf(lane, 16 + k);
    }
  }
  for (size_t lane = 0; lane < 32; ++lane)
    for (size_t i = 0; i < 8; ++i)
      setSum(lane, 16, i, 2 * i + lane / 16, lane % 16);
}

namespace {

/// The same for signed bytes, four to a word, with sums of 32 bits.
struct ByteProduct {
  /// Gives a lane's word to a line of a factor, from `depth` on.
  void take(int8_t *line, size_t depth, size_t lane, size_t word) const {
    std::memcpy(line + depth, &lanes[lane].operands[word], sizeof(uint32_t));
  }

  void setSum(size_t lane, size_t firstWord, size_t index, size_t row,
              size_t column) const {
    uint32_t sum = lanes[lane].operands[firstWord + index];
    for (size_t k = 0; k < 32; ++k)
      sum += a[row][k] * b[column][k];
    lanes[lane].results[index] = sum;
  }

  void mma();
  /// A lane has so many words of each factor.
  void mfma(size_t words);
  void wmma();

  Lanes lanes;
  int8_t a[16][32] = {}, b[16][32] = {};
};

} // namespace

void ByteProduct::mma() {
  for (size_t lane = 0; lane < 32; ++lane) {
    for (size_t i = 0; i < 4; ++i)
      take(a[lane / 4 + i % 2 * 8], lane % 4 * 4 + i / 2 * 16, lane, i);
    for (size_t i = 0; i < 2; ++i)
      take(b[lane / 4], lane % 4 * 4 + i * 16, lane, 4 + i);
  }
  for (size_t lane = 0; lane < 32; ++lane)
    for (size_t i = 0; i < 4; ++i) {
      auto [row, column] = placeInFragment(lane, i);
      setSum(lane, 6, i, row, column);
    }
}

void ByteProduct::mfma(size_t words) {
  for (size_t lane = 0; lane < 64; ++lane)
    for (size_t i = 0; i < words; ++i) {
      take(a[lane % 16], (lane / 16 * words + i) * 4, lane, i);
      take(b[lane % 16], (lane / 16 * words + i) * 4, lane, words + i);
    }
  for (size_t lane = 0; lane < 64; ++lane)
    for (size_t i = 0; i < 4; ++i)
      setSum(lane, 2 * words, i, lane / 16 * 4 + i, lane % 16);
}

/// Each factor follows a flag for its sign.
void ByteProduct::wmma() {
  for (size_t lane = 0; lane < 16; ++lane) {
    const uint32_t *own = lanes[lane].operands,
                   *twin = lanes[lane + 16].operands;
    if (!(own[0] & own[5] & 1) || !std::equal(own + 1, own + 5, twin + 1) ||
        !std::equal(own + 6, own + 10, twin + 6))
      throw Error("WMMA needs signed factors, alike in both halves of a wave");
    for (size_t i = 0; i < 4; ++i) {
      take(a[lane], i * 4, lane, 1 + i);
      take(b[lane], i * 4, lane, 6 + i);
    }
  }
  for (size_t lane = 0; lane < 32; ++lane)
    for (size_t i = 0; i < 8; ++i)
      setSum(lane, 10, i, 2 * i + lane / 16, lane % 16);
}

void runWarpInstruction(Meeting meeting, Lanes lanes) {
  using enum Meeting;
  if (meeting == ShuffleButterfly)
    return shuffleButterfly(lanes);
  if (meeting == Permute)
    return permute(lanes);
  if (meeting == Swizzle)
    return swizzle(lanes);
  MatrixProduct product{lanes, meeting == MmaBF16 || meeting == MfmaBF16 ||
                                   meeting == WmmaBF16};
  bool isMfma = meeting == MfmaF16 || meeting == MfmaBF16 ||
                meeting == MfmaI8 || meeting == MfmaI8Deep;
  if (lanes.size() != (isMfma ? 64 : 32))
    throw Error("a matrix instruction is not one for warps of {}",
                lanes.size());
  if (meeting == MmaI8)
    ByteProduct{lanes}.mma();
  else if (meeting == MfmaI8 || meeting == MfmaI8Deep)
    ByteProduct{lanes}.mfma(meeting == MfmaI8 ? 1 : 2);
  else if (meeting == WmmaI8)
    ByteProduct{lanes}.wmma();
  else if (isMfma)
    product.mfma();
  else if (meeting == MmaF16 || meeting == MmaBF16)
    product.mma();
  else
    product.wmma();
}

} // namespace rlxrt
