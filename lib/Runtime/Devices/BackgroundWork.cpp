#include "BackgroundWork.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace rlxrt {

static uint64_t join(const uint32_t *words) {
  return words[0] | uint64_t{words[1]} << 32;
}

std::byte *BackgroundWork::find(uint64_t address, int64_t size) const {
  std::byte *data = memory.find(address, size);
  if (!data || address % size != 0)
    throw Error("a copy or a product accesses {} bytes at {}, which is {}",
                size, memory.describe(address),
                data ? "not aligned" : "out of bounds");
  return data;
}

bool BackgroundWork::isBeingRead(uint64_t address, int64_t size) const {
  for (const Warp &warp : warps)
    for (const std::vector<Range> &batch : warp.reads)
      for (auto [begin, end] : batch)
        if (address < end && begin < address + size)
          return true;
  return false;
}

void BackgroundWork::checkDone() const {
  auto isEmpty = [](const auto &batch) { return batch.empty(); };
  for (const Warp &warp : warps)
    if (!std::ranges::all_of(warp.copies, isEmpty) ||
        !std::ranges::all_of(warp.reads, isEmpty))
      throw Error("a warp ends before its copies or its products");
}

/// The operands are the addresses of the destination and of the source.
void BackgroundWork::startCopy(Warp &warp, const uint32_t *operands,
                               uint32_t bytesRead) {
  Copy copy{};
  int64_t size = std::ssize(copy.bytes);
  if (isBeingRead(join(operands), size))
    throw Error("a copy goes to {}, which a product may still read",
                memory.describe(join(operands)));
  copy.to = find(join(operands), size);
  std::memcpy(copy.bytes.data(), find(join(operands + 2), size),
              std::min<int64_t>(bytesRead, size));
  std::memset(copy.to, 0xff, size);
  warp.copies.back().push_back(copy);
}

/// Some lines of a factor in shared memory, by its matrix descriptor.
std::vector<BackgroundWork::Line>
BackgroundWork::read(Warp &warp, const uint32_t *descriptor, bool isTransposed,
                     int64_t firstLine, int64_t count, bool isBF16) {
  if (descriptor[1] >> 14 != 1 << 16)
    throw Error("a matrix descriptor has a mode that is not emulated");
  auto decode = [](uint32_t field) -> uint64_t {
    return uint64_t{field & 0x3fff} * 16;
  };
  uint64_t start = decode(descriptor[0]), leading = decode(descriptor[0] >> 16),
           stride = decode(descriptor[1]);
  std::vector<Line> lines(count);
  Range range{UINT64_MAX, 0};
  for (int64_t line = firstLine; line < firstLine + count; ++line)
    for (int64_t k = 0; k < 16; ++k) {
      int64_t row = isTransposed ? k : line, column = isTransposed ? line : k;
      uint64_t offset = start + row / 8 * stride + row % 8 * 128 +
                        column / 64 * leading + column % 64 * 2;
      uint64_t address = kSharedAddress + (offset ^ (offset >> 3 & 0x70));
      uint16_t bits = 0;
      std::memcpy(&bits, find(address, 2), 2);
      lines[line - firstLine][k] = widen(bits, isBF16);
      range = {std::min(range.begin, address),
               std::max(range.end, address + 2)};
    }
  warp.reads.back().push_back(range);
  return lines;
}

/// A warp's quarter of `wgmma.mma_async`.
void BackgroundWork::multiply(int64_t warp,
                              std::span<const LaneRegisters> lanes,
                              bool isBF16) {
  enum : uint8_t {
    NumSums,
    AreRowsDescribed,
    KeepsSums,
    TransposesRows,
    TransposesColumns,
    Columns,
    Rows = Columns + 2
  };
  const uint32_t *common = lanes.front().operands;
  size_t numSums = common[NumSums],
         sums = Rows + (common[AreRowsDescribed] ? 2 : 4);
  for (const LaneRegisters &lane : lanes)
    if (!std::equal(common,
                    common + (common[AreRowsDescribed] ? sums : size_t{Rows}),
                    lane.operands))
      throw Error("the lanes of a warp give a product different descriptors");

  std::vector<Line> rows(16),
      columns = read(warps[warp], common + Columns, common[TransposesColumns],
                     0, 2 * int64_t{common[NumSums]}, isBF16);
  if (common[AreRowsDescribed])
    rows = read(warps[warp], common + Rows, common[TransposesRows],
                warp % 4 * 16, 16, isBF16);
  else
    for (size_t lane = 0; lane < 32; ++lane)
      for (size_t i = 0; i < 8; ++i) {
        auto [row, k] = placeInFragment(lane, i);
        rows[row][k] =
            widen(lanes[lane].operands[Rows + i / 2] >> (i % 2 * 16), isBF16);
      }

  for (size_t lane = 0; lane < 32; ++lane)
    for (size_t i = 0; i < numSums; ++i) {
      auto [row, column] = placeInFragment(lane, i);
      float sum = common[KeepsSums]
                      ? std::bit_cast<float>(lanes[lane].operands[sums + i])
                      : 0;
      for (size_t k = 0; k < 16; ++k)
        sum += rows[row][k] * columns[column][k];
      lanes[lane].results[i] = std::bit_cast<uint32_t>(sum);
    }
}

void BackgroundWork::run(Meeting meeting, int64_t number,
                         std::span<const LaneRegisters> lanes) {
  using enum Meeting;
  Warp &warp = warps[number];
  auto isDue = [&](const auto &batches) {
    return batches.size() - 1 > lanes.front().operands[0];
  };
  switch (meeting) {
  case Meeting::Copy:
  case CopyPart:
    for (const LaneRegisters &lane : lanes)
      startCopy(warp, lane.operands,
                meeting == CopyPart ? lane.operands[4] : 16);
    break;
  case BatchCopies:
    warp.copies.emplace_back();
    break;
  case AwaitCopies:
    for (; isDue(warp.copies); warp.copies.pop_front())
      for (const auto &[to, bytes] : warp.copies.front())
        std::ranges::copy(bytes, to);
    break;
  case BatchProducts:
    warp.reads.emplace_back();
    break;
  case AwaitProducts:
    while (isDue(warp.reads))
      warp.reads.pop_front();
    break;
  default:
    multiply(number, lanes, meeting == GroupMmaBF16);
  }
}

} // namespace rlxrt
