#include "rlx/Runtime/Core/TensorType.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Limits.h"

#include <algorithm>
#include <charconv>

namespace rlxrt {

std::span<const ElementType> getElementTypes() {
  using enum ElementType::Kind;
  using enum ShortFloat::Specials;
  static constexpr ElementType types[] = {
      {"i1", Bool, 1},
      {"i8", Signed, 1},
      {"i16", Signed, 2},
      {"i32", Signed, 4},
      {"i64", Signed, 8},
      {"ui8", Unsigned, 1},
      {"ui16", Unsigned, 2},
      {"ui32", Unsigned, 4},
      {"ui64", Unsigned, 8},
      {"f16", Float, 2, 16, {5, 10, 15}},
      {"bf16", Float, 2, 16, {8, 7, 127}},
      {"f32", Float, 4},
      {"f64", Float, 8},
      {"complex<f32>", Complex, 8},
      {"complex<f64>", Complex, 16},
      {"f8E4M3FN", Float, 1, 8, {4, 3, 7, LastIsNaN}},
      {"f8E5M2", Float, 1, 8, {5, 2, 15}},
      {"f8E4M3", Float, 1, 8, {4, 3, 7}},
      {"f8E3M4", Float, 1, 8, {3, 4, 3}},
      {"f8E4M3FNUZ", Float, 1, 8, {4, 3, 8, SignIsNaN}},
      {"f8E5M2FNUZ", Float, 1, 8, {5, 2, 16, SignIsNaN}},
      {"f8E4M3B11FNUZ", Float, 1, 8, {4, 3, 11, SignIsNaN}},
      {"f8E8M0FNU", Float, 1, 8, {8, 0, 127, LastIsNaN}},
      {"f6E2M3FN", Float, 1, 6, {2, 3, 1, None}},
      {"f6E3M2FN", Float, 1, 6, {3, 2, 3, None}},
      {"f4E2M1FN", Float, 1, 4, {2, 1, 1, None}},
      {"i4", Signed, 1, 4},
      {"ui4", Unsigned, 1, 4},
      {"i2", Signed, 1, 2},
      {"ui2", Unsigned, 1, 2}};
  return types;
}

const ElementType &ElementType::getPart() const {
  return kind == Kind::Complex ? *findElementType(size == 8 ? "f32" : "f64")
                               : *this;
}

const ElementType *findElementType(std::string_view name) {
  if (name.starts_with("si"))
    name.remove_prefix(1);
  for (const ElementType &type : getElementTypes())
    if (type.name == name)
      return &type;
  return nullptr;
}

TensorType TensorType::parse(std::string_view text) {
  TensorType type;
  std::string_view rest = text;
  for (size_t x; (x = rest.find('x')) != std::string_view::npos;) {
    int64_t extent = kDynamic;
    if (std::string_view word = rest.substr(0, x); word != "?") {
      auto [end, error] =
          std::from_chars(word.data(), word.data() + word.size(), extent);
      if (error != std::errc() || end != word.data() + word.size() ||
          extent < 0)
        break;
    }
    type.shape.push_back(extent);
    rest.remove_prefix(x + 1);
  }
  checkRank(type.shape.size());
  type.element = findElementType(rest);
  if (!type.element)
    throw Error("'{}' is not a tensor type, such as 2x3xf32", text);
  return type;
}

std::string TensorType::str() const {
  std::string text;
  for (int64_t extent : shape)
    text += (extent == kDynamic ? "?" : std::to_string(extent)) + "x";
  return text.append(element->name);
}

bool TensorType::isStatic() const {
  return std::ranges::find(shape, kDynamic) == shape.end();
}

bool TensorType::accepts(const TensorType &other) const {
  return element == other.element &&
         std::ranges::equal(shape, other.shape, [](int64_t want, int64_t got) {
           return want == got || want == kDynamic;
         });
}

int64_t TensorType::getByteSize() const {
  return multiplySizes(element->size, shape);
}

std::string_view getName(Place place) {
  return place == Place::Host ? "cpu" : place == Place::Cuda ? "cuda" : "rocm";
}

void TensorView::checkIsOnHost() const {
  if (place != Place::Host)
    throw Error("expected an array in the host's memory, got one on {}",
                getName(place));
}

Bytes TensorView::getBytes() const {
  checkIsOnHost();
  return {data, static_cast<size_t>(type.getByteSize())};
}

bool TensorView::overlaps(const TensorView &other) const {
  std::less<> isBefore;
  return isBefore(data, other.data + other.type.getByteSize()) &&
         isBefore(other.data, data + type.getByteSize());
}

void checkRank(size_t rank) {
  if (rank > kMaxRank)
    throw Error("a tensor has rank {}, and the limit is {}", rank, kMaxRank);
}

int64_t multiplySizes(int64_t size, std::span<const int64_t> factors) {
  // Empty axes count as 1 towards the limit, so that strides cannot overflow.
  constexpr int64_t limit = int64_t{1} << 56;
  bool isEmpty = false;
  for (int64_t factor : factors) {
    isEmpty |= factor == 0;
    if (factor < 0 ||
        __builtin_mul_overflow(size, std::max<int64_t>(factor, 1), &size) ||
        size > limit)
      throw Error("there is no tensor with the sizes {}",
                  fmt::join(factors, "x"));
  }
  return isEmpty ? 0 : size;
}

} // namespace rlxrt
