#include "rlx/Runtime/Core/Prepared.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace rlxrt {

Prepared::Prepared(std::span<const int64_t> sizes) {
  int64_t total = 0;
  for (int64_t size : sizes)
    if (__builtin_add_overflow(total, alignUp(size, Buffer::kAlignment),
                               &total))
      throw Error("out of memory: the prepared weights are too large");
  auto block = std::make_shared<Buffer>(total);
  std::byte *next = block->data();
  for (int64_t size : sizes) {
    pieces.push_back({{next, static_cast<size_t>(size)}, block});
    next += alignUp(size, Buffer::kAlignment);
  }
}

void Prepared::share(std::span<const std::weak_ptr<const Prepared>> others) {
  // Hashing all of a matrix would take longer than comparing it.
  auto hash = [](std::string_view text) {
    return std::hash<std::string_view>()(text.substr(0, 4096)) ^ text.size();
  };
  std::unordered_map<std::string_view, Piece, decltype(hash)> known;
  for (const std::weak_ptr<const Prepared> &weak : others)
    if (std::shared_ptr<const Prepared> other = weak.lock())
      for (const Piece &piece : other->pieces)
        known.try_emplace(asText(piece.bytes), piece);

  std::vector<Piece *> own;
  std::vector<int64_t> sizes;
  for (Piece &piece : pieces)
    if (auto equal = known.find(asText(piece.bytes)); equal != known.end()) {
      piece = equal->second;
    } else {
      own.push_back(&piece);
      sizes.push_back(std::ssize(piece.bytes));
    }
  if (own.size() == pieces.size())
    return;
  Prepared rest(sizes);
  for (size_t index = 0; index < own.size(); ++index) {
    std::ranges::copy(own[index]->bytes, rest.get(index));
    *own[index] = rest.pieces[index];
  }
}

} // namespace rlxrt
