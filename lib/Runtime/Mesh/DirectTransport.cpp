// On one host a tensor is made and read in the next rank's arena. For all that
// has no room there, each rank has a few cells, which the previous rank fills
// in turn. It notifies after each piece, so that the two ranks copy at the same
// time, and is notified back when a whole cell is free again.

#include "Direct/Arena.h"
#include "Transport.h"

#include "rlx/Runtime/Mesh/Direct/Channels.h"

#include <algorithm>

using namespace rlxrt::direct;

namespace rlxrt {
namespace {

constexpr int64_t kCellSize = int64_t{2} << 20, kNumCells = 2,
                  kPieceSize = int64_t{64} << 10;

/// The part of a tensor that is in one cell.
struct Piece {
  size_t tensor;
  int64_t start, size, offsetInCell;
};
using Cell = std::deque<Piece>;

class DirectTransport final : public Transport {
public:
  DirectTransport(Job &job, std::optional<Neighbours> neighbours);

  SharedTensor allocate(const TensorType &type) override {
    return outgoing ? outgoing->allocate(type) : SharedTensor();
  }
  std::optional<int64_t> handOver(const SharedTensor &tensor) override {
    return outgoing ? outgoing->handOver(tensor) : std::nullopt;
  }
  SharedTensor take(int64_t place, const TensorType &type) override {
    return incoming ? incoming->take(place, type)
                    : Transport::take(place, type);
  }

  void startSend(std::vector<SharedTensor> tensors) override;
  size_t pollSends() override;
  size_t getSendsInBackground() const override { return 0; }

  void startReceive(std::vector<TensorType> types, bool mayLend) override;
  std::optional<std::vector<SharedTensor>> pollReceive() override;
  void endLoan() override;

private:
  enum Role : uint8_t { kPush, kAwaitPiece, kSayFree, kAwaitFree };
  struct Passage {
    std::vector<SharedTensor> tensors;
    std::deque<Cell> cells;
  };

  void prepare(std::span<const Recipe> recipes, const LinkRequest &link);
  void mapArenas(std::optional<Neighbours> neighbours);
  bool tryRun(Role role);

  Job &job;
  Channels channels;
  int64_t window = 0;
  /// By `Role`.
  std::vector<direct::Program> programs;
  std::optional<Arena> outgoing, incoming;

  std::deque<Passage> sends;
  Passage arriving;
  ReceiveBuffers buffers;
  int64_t numFilled = 0, numEmptied = 0;
  bool isLending = false, hasLoan = false;
};

} // namespace

/// Both sides lay an activation out alike, from its types.
static std::deque<Cell> layOut(std::span<const SharedTensor> tensors) {
  std::deque<Cell> cells;
  int64_t used = kCellSize;
  for (size_t tensor = 0; tensor < tensors.size(); ++tensor)
    for (int64_t start = 0, total = tensors[tensor].view.type.getByteSize();
         start < total;) {
      if (used == kCellSize) {
        cells.emplace_back();
        used = 0;
      }
      int64_t size = std::min({total - start, kCellSize - used, kPieceSize});
      cells.back().push_back({tensor, start, size, used});
      start += size;
      used = alignUp(used + size, Buffer::kAlignment);
    }
  return cells;
}

DirectTransport::DirectTransport(Job &job, std::optional<Neighbours> neighbours)
    : job(job), channels(job) {
  int64_t size =
      kNumCells * kCellSize + (channels.isOneHost() ? Arena::getRoom() : 0);
  window = channels.registerWindow(neighbours ? size : 0).id;
  LinkRequest link;
  std::vector<Recipe> full, free;
  if (neighbours) {
    auto [previous, next] = *neighbours;
    link.peers = {previous};
    if (next != previous)
      link.peers.push_back(next);
    full = {Recipe()
                .push(next, {window, 0, std::nullopt, std::nullopt})
                .signal(next),
            Recipe().wait(previous)};
    full.front().usesLaunchMemory = true;
    free = {Recipe().signal(previous), Recipe().wait(next)};
  }
  // Two sets of slots, since both kinds of notice may come from one peer.
  prepare(full, link);
  prepare(free, link);
  if (channels.isOneHost())
    mapArenas(neighbours);
}

void DirectTransport::mapArenas(std::optional<Neighbours> neighbours) {
  auto map = [&](int rank) {
    return Arena::map(
        channels.getMemoryOf(window, rank).subspan(kNumCells * kCellSize));
  };
  if (neighbours) {
    incoming = map(job.getRank());
    outgoing = map(neighbours->next);
  }
  std::vector<int> canRead =
      job.allGatherValues("mapping windows", int{incoming.has_value()});
  if (neighbours && !canRead[neighbours->next])
    outgoing.reset();
}

void DirectTransport::prepare(std::span<const Recipe> recipes,
                              const LinkRequest &link) {
  Topology topology = channels.exchange(link);
  job.agree("building programs", [&] {
    for (const Recipe &recipe : recipes)
      programs.push_back(channels.build(recipe, topology));
  });
  Verdict verdict =
      channels.verify(std::span(programs).last(recipes.size()), topology);
  if (!verdict.submitReady)
    throw Error("the direct transport does not verify: {}",
                verdict.failedCheck);
}

bool DirectTransport::tryRun(Role role) {
  if (!channels.isReady(programs[role]))
    return false;
  channels.submit(programs[role]);
  return true;
}

void DirectTransport::startSend(std::vector<SharedTensor> tensors) {
  std::deque<Cell> cells = layOut(tensors);
  sends.push_back({std::move(tensors), std::move(cells)});
}

size_t DirectTransport::pollSends() {
  for (; !sends.empty(); sends.pop_front())
    for (auto &[tensors, cells] = sends.front(); !cells.empty();
         cells.pop_front()) {
      if (numFilled >= kNumCells && !tryRun(kAwaitFree))
        return sends.size();
      int64_t base = numFilled++ % kNumCells * kCellSize;
      for (const Piece &piece : cells.front())
        channels.submit(
            programs[kPush],
            std::array<uint64_t, 2>{uint64_t(base + piece.offsetInCell),
                                    uint64_t(piece.size)},
            getWritableBytes(tensors[piece.tensor]).subspan(piece.start));
      job.noteProgress();
    }
  return 0;
}

void DirectTransport::startReceive(std::vector<TensorType> types,
                                   bool mayLend) {
  arriving.tensors.clear();
  for (const TensorType &type : types)
    arriving.tensors.push_back({{type}});
  arriving.cells = layOut(arriving.tensors);
  isLending = mayLend && arriving.cells.size() == 1;
  if (!isLending)
    arriving.tensors = buffers.allocate(std::move(types));
}

std::optional<std::vector<SharedTensor>> DirectTransport::pollReceive() {
  auto &[tensors, cells] = arriving;
  for (; !cells.empty(); cells.pop_front()) {
    const std::byte *cell =
        &channels.getMemory(window)[numEmptied % kNumCells * kCellSize];
    for (Cell &pieces = cells.front(); !pieces.empty(); pieces.pop_front()) {
      if (!tryRun(kAwaitPiece))
        return std::nullopt;
      const Piece &piece = pieces.front();
      if (isLending)
        tensors[piece.tensor].view.data =
            cell + piece.offsetInCell - piece.start;
      else
        std::copy_n(cell + piece.offsetInCell, piece.size,
                    &getWritableBytes(tensors[piece.tensor])[piece.start]);
      job.noteProgress();
    }
    ++numEmptied;
    hasLoan = true;
    if (!isLending)
      endLoan();
  }
  return std::exchange(tensors, {});
}

void DirectTransport::endLoan() {
  if (std::exchange(hasLoan, false))
    channels.submit(programs[kSayFree]);
}

std::unique_ptr<Transport>
makeDirectTransport(Job &job, std::optional<Neighbours> neighbours) {
  return std::make_unique<DirectTransport>(job, neighbours);
}

} // namespace rlxrt
