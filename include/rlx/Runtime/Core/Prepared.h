#ifndef RLX_RUNTIME_CORE_PREPARED_H
#define RLX_RUNTIME_CORE_PREPARED_H

#include "rlx/Runtime/Core/Memory.h"

namespace rlxrt {

/// What a program makes of its weights at load, such as packed matrices.
class Prepared {
public:
  /// The pieces are not initialized.
  explicit Prepared(std::span<const int64_t> sizes);

  std::byte *get(size_t index) const { return pieces.at(index).bytes.data(); }
  size_t size() const { return pieces.size(); }

  /// Gives up each piece of which one of `others` has an equal.
  void share(std::span<const std::weak_ptr<const Prepared>> others);

private:
  struct Piece {
    std::span<std::byte> bytes;
    /// All that a program has made itself is in one, which gets huge pages.
    std::shared_ptr<Buffer> block;
  };
  std::vector<Piece> pieces;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_PREPARED_H
