#include "rlx/Runtime/Core/Memory.h"

#include "rlx/Runtime/Core/Cgroup.h"
#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <utility>

namespace rlxrt {

static std::atomic<int64_t> bytesInUse = 0;

int64_t getMemoryLimit() {
  static const int64_t limit = [] {
    struct sysinfo machine = {};
    sysinfo(&machine);
    CgroupLimits allowed = CgroupLimits::read();
    auto getBytes = [&](uint64_t units, int64_t most) {
      return std::min(static_cast<int64_t>(units * machine.mem_unit), most);
    };
    return std::min(getBytes(machine.totalram, allowed.memoryBytes) +
                        getBytes(machine.totalswap, allowed.swapBytes),
                    allowed.memoryAndSwapBytes);
  }();
  return limit;
}

Buffer &Buffer::operator=(Buffer &&other) noexcept {
  std::swap(pointer, other.pointer);
  std::swap(capacity, other.capacity);
  return *this;
}

Buffer::~Buffer() { release(); }

void Buffer::release() {
  if (!pointer)
    return;
  std::free(std::exchange(pointer, nullptr));
  bytesInUse -= std::exchange(capacity, 0);
}

std::byte *Buffer::reserve(int64_t size) {
  if (pointer && size <= capacity)
    return pointer;
  release();

  constexpr int64_t hugePage = int64_t{2} << 20;
  int64_t alignment = size >= hugePage / 2 ? hugePage : kAlignment;
  if (int64_t inUse = bytesInUse; size > getMemoryLimit() - inUse)
    throw Error("out of memory: cannot allocate {} bytes, with {} of {} in use",
                size, inUse, getMemoryLimit());
  int64_t rounded = alignUp(std::max<int64_t>(size, 1), alignment);
  pointer = static_cast<std::byte *>(std::aligned_alloc(alignment, rounded));
  if (!pointer)
    throw Error("out of memory: cannot allocate {} bytes", size);
  bytesInUse += capacity = rounded;
  if (alignment == hugePage)
    madvise(pointer, capacity, MADV_HUGEPAGE);
  return pointer;
}

static bool isCompilerLibrary(std::string_view path) {
  return std::ranges::any_of(
      std::array{"/libLLVM", "/libMLIR", "/libRLXCompiler"},
      [&](const char *name) {
        return path.find(name) != std::string_view::npos;
      });
}

void releaseCompilerMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  auto evict = [](dl_phdr_info *library, size_t, void *) {
    constexpr size_t minSize = size_t{4} << 20;
    auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    for (const auto &segment :
         std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      uintptr_t start =
          (library->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
      if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) &&
          segment.p_filesz >= minSize && isCompilerLibrary(library->dlpi_name))
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        madvise(reinterpret_cast<void *>(start), segment.p_filesz - 2 * page,
                MADV_DONTNEED);
    }
    return 0;
  };
  dl_iterate_phdr(evict, nullptr);
}

SharedTensor SharedTensor::copy(const TensorView &view) {
  int64_t size = view.type.getByteSize();
  auto buffer = std::make_shared<Buffer>(size);
  if (view.data)
    std::ranges::copy(view.getBytes(), buffer->data());
  else
    std::fill_n(buffer->data(), size, std::byte{0});
  return {{view.type, buffer->data()}, buffer};
}

SharedTensor SharedTensor::mapZeros(const TensorType &type) {
  int64_t size = std::max<int64_t>(type.getByteSize(), 1);
  void *pages = size > getMemoryLimit() - bytesInUse
                    ? MAP_FAILED
                    : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    throw Error("out of memory: cannot allocate {} bytes, with {} of {} in use",
                size, bytesInUse.load(), getMemoryLimit());
  // A cache is written at a few places in each huge page.
  madvise(pages, size, MADV_NOHUGEPAGE);
  bytesInUse += size;
  std::shared_ptr<void> owner(pages, [size](void *start) {
    munmap(start, size);
    bytesInUse -= size;
  });
  return {{type, static_cast<std::byte *>(pages)}, std::move(owner)};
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
