#ifndef RLX_RUNTIME_CORE_TENSORTYPE_H
#define RLX_RUNTIME_CORE_TENSORTYPE_H

#include "rlx/Runtime/Core/ShortFloat.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rlxrt {

using Bytes = std::span<const std::byte>;

inline Bytes asBytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}
inline std::string_view asText(Bytes bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

/// One of `getElementTypes()`; compare by address.
struct ElementType {
  enum class Kind : uint8_t { Bool, Signed, Unsigned, Float, Complex };

  /// As MLIR spells it.
  std::string_view name;
  Kind kind;
  /// In bytes. A type of fewer than eight bits is in the lowest of one.
  int64_t size;
  int64_t bits = 8 * size;
  /// Only for floats of 16 bits or fewer.
  ShortFloat format = {};

  bool isFloat() const { return kind == Kind::Float; }
  /// The type of a complex number's parts; any other type is its own.
  const ElementType &getPart() const;
};

std::span<const ElementType> getElementTypes();
/// Null if there is no such type.
const ElementType *findElementType(std::string_view name);

struct TensorType {
  static constexpr int64_t kDynamic = -1;

  /// Parses `2x?xf32`. Throws if that is not a type.
  static TensorType parse(std::string_view text);
  std::string str() const;

  bool isStatic() const;
  /// Whether a tensor of the static type `other` is one of this type.
  bool accepts(const TensorType &other) const;
  /// For a static type. These throw if the size is beyond any memory.
  int64_t getByteSize() const;
  int64_t getNumElements() const { return getByteSize() / element->size; }

  bool operator==(const TensorType &) const = default;

  const ElementType *element = nullptr;
  std::vector<int64_t> shape;
};

/// Throws if no tensor may have so many axes.
void checkRank(size_t rank);

/// `size` times each of `factors`. Throws if one is negative, or on overflow.
int64_t multiplySizes(int64_t size, std::span<const int64_t> factors);

/// Whose memory something is in, by DLPack's numbers.
enum class Place : uint8_t { Host = 1, Cuda = 2, Rocm = 10 };
/// `cpu`, `cuda` or `rocm`.
std::string_view getName(Place place);

/// Row-major data that someone else owns.
struct TensorView {
  TensorType type;
  const std::byte *data = nullptr;
  Place place = Place::Host;
  /// The number of its GPU, and another library's stream whose work on it must
  /// come first. A null stream is the default one.
  int gpu = 0;
  std::optional<void *> stream;

  void checkIsOnHost() const;
  /// Throws unless it is on the host.
  Bytes getBytes() const;
  bool overlaps(const TensorView &other) const;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_TENSORTYPE_H
