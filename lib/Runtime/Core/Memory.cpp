#include "rlx/Runtime/Core/Memory.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>

namespace rlxrt {

Buffer &Buffer::operator=(Buffer &&other) noexcept {
  std::swap(pointer, other.pointer);
  std::swap(capacity, other.capacity);
  return *this;
}

Buffer::~Buffer() { std::free(pointer); }

std::byte *Buffer::reserve(int64_t size) {
  if (pointer && size <= capacity)
    return pointer;
  std::free(pointer);

  constexpr int64_t hugePage = int64_t{2} << 20;
  int64_t alignment = size >= hugePage / 2 ? hugePage : kAlignment;
  capacity = alignUp(std::max<int64_t>(size, 1), alignment);
  pointer = static_cast<std::byte *>(std::aligned_alloc(alignment, capacity));
  if (!pointer)
    throw Error("out of memory: cannot allocate {} bytes", size);
  if (alignment == hugePage)
    madvise(pointer, capacity, MADV_HUGEPAGE);
  return pointer;
}

SharedTensor SharedTensor::copy(const TensorView &view) {
  int64_t size = view.type.getByteSize();
  auto buffer = std::make_shared<Buffer>(size);
  if (view.data)
    std::copy_n(view.data, size, buffer->data());
  else
    std::fill_n(buffer->data(), size, std::byte{0});
  return {{view.type, buffer->data()}, buffer};
}

std::shared_ptr<Buffer> BufferRecycler::take() {
  struct Loan : Buffer {
    ~Loan() {
      std::shared_ptr<BufferRecycler> recycler = lender.lock();
      if (!recycler)
        return;
      std::scoped_lock lock(recycler->mutex);
      auto free = std::ranges::find(recycler->spares, nullptr, &Buffer::data);
      if (free != recycler->spares.end())
        std::swap<Buffer>(*free, *this);
    }
    std::weak_ptr<BufferRecycler> lender;
  };
  auto loan = std::make_shared<Loan>();
  loan->lender = weak_from_this();
  std::scoped_lock lock(mutex);
  auto spare = std::ranges::find_if(spares, &Buffer::data);
  if (spare != spares.end())
    std::swap<Buffer>(*spare, *loan);
  return loan;
}

} // namespace rlxrt
