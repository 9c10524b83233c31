#ifndef RLX_LIB_RUNTIME_DEVICES_DRIVER_H
#define RLX_LIB_RUNTIME_DEVICES_DRIVER_H

// CUDA's driver API and HIP's module API differ in little but their names. An
// `Api` has those, its types, and a `Scope` in which its GPU is the thread's.

#include "Blas.h"

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Device.h"
#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/SharedObject.h"

#include <bit>
#include <optional>
#include <unordered_map>

namespace rlxrt {

std::unique_ptr<Device> openCuda(const Artifact &artifact,
                                 std::optional<int> gpu);
std::unique_ptr<Device> openHip(const Artifact &artifact,
                                std::optional<int> gpu);
/// The chip of the default GPU. These throw if there is none.
std::string getCudaChip();
std::string getHipChip();

/// Which of `count` visible GPUs to use. By default the ranks of a host take
/// them in turn.
int chooseGpu(std::optional<int> wanted, int count);

/// The first of `names` that loads.
std::unique_ptr<SharedObject>
loadFirst(std::string_view what, std::initializer_list<const char *> names);

template <typename Pointer>
struct DriverFunction {
  DriverFunction(const SharedObject &library, const char *name)
      : name(name), unchecked(library.getFunction<Pointer>(name)) {}

  const char *name;
  Pointer unchecked;
};

/// Declares a member of an `Api`. A header may define `name` as a later
/// version.
#define RLX_DRIVER_FUNCTION(member, name) RLX_DRIVER_SYMBOL(member, name)
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a declarator.
#define RLX_DRIVER_SYMBOL(member, name)                                        \
  DriverFunction<decltype(&(name))> member { *library, #name }
// NOLINTEND(bugprone-macro-parentheses)

template <typename Api, typename Pointer, typename... Arguments>
void callDriver(const Api &api, const DriverFunction<Pointer> &function,
                Arguments... arguments) {
  if (auto status = function.unchecked(arguments...); status != Api::kSuccess)
    throw Error("{} failed: {}", function.name, api.describe(status));
}

template <typename Api>
class DriverDevice final : public Device {
public:
  /// `gpu` is retained for as long as this lives.
  DriverDevice(const Api &api, std::unique_ptr<typename Api::Gpu> retained,
               Bytes code)
      : api(api), gpu(std::move(retained)) {
    call(api.loadModule, &module, code.data());
  }
  ~DriverDevice() override { release(api.unloadModule, module); }

  void *allocate(int64_t size) override {
    typename Api::Scope scope(*gpu);
    typename Api::Address address{};
    auto status = api.allocate.unchecked(&address, size);
    if (status == Api::kOutOfMemory)
      throw Error("out of GPU memory: cannot allocate {} bytes", size);
    if (status != Api::kSuccess)
      throw Error("{} failed: {}", api.allocate.name, api.describe(status));
    // NOLINTNEXTLINE(bugprone-bitwise-pointer-cast): CUDA's is an integer.
    return std::bit_cast<void *>(address);
  }
  void free(void *memory) noexcept override {
    release(api.free, toAddress(memory));
  }
  DeviceEvent mark(void *stream) override {
    auto event = own<typename Api::Event>(api.destroyEvent);
    call(api.createEvent, event.get(), Api::kUntimed);
    call(api.recordEvent, *event, static_cast<typename Api::Stream>(stream));
    return event;
  }
  int getNumber() const override { return gpu->number; }
  std::unique_ptr<DeviceStream> createStream() override {
    return std::make_unique<Queue>(*this);
  }

private:
  class Queue;

  static auto toAddress(const void *memory) {
    // NOLINTNEXTLINE(bugprone-bitwise-pointer-cast): as in `allocate`.
    return std::bit_cast<typename Api::Address>(memory);
  }

  void call(const auto &function, auto... arguments) const {
    typename Api::Scope scope(*gpu);
    callDriver(api, function, arguments...);
  }
  /// It fails only once the GPU has, or at exit, and either frees everything.
  void release(const auto &action) const noexcept {
    try {
      typename Api::Scope scope(*gpu);
      action();
    } catch (...) { // NOLINT(bugprone-empty-catch)
    }
  }
  void release(const auto &function, auto handle) const noexcept {
    release([&] { (void)function.unchecked(handle); });
  }
  /// Room for a handle, which is destroyed with it.
  template <typename Handle>
  std::shared_ptr<Handle> own(const auto &destroy) const {
    return {new Handle(), [this, &destroy](Handle *handle) {
              if (*handle)
                release(destroy, *handle);
              delete handle;
            }};
  }

  const Api &api;
  std::unique_ptr<typename Api::Gpu> gpu;
  typename Api::Module module{};
};

template <typename Api>
class DriverDevice<Api>::Queue final : public DeviceStream {
public:
  explicit Queue(const DriverDevice &device) : device(device), api(device.api) {
    device.call(api.createStream, &stream, Api::kNonBlocking);
  }
  ~Queue() override {
    device.release([&] { blas.reset(); });
    device.release(api.destroyStream, stream);
  }

  void upload(void *to, Bytes from) override {
    if (!from.empty())
      device.call(api.copyToDevice, toAddress(to),
                  const_cast<std::byte *>(from.data()), from.size(), stream);
    wait();
  }
  void download(std::span<std::byte> to, const void *from) override {
    if (!to.empty())
      device.call(api.copyToHost, to.data(), toAddress(from), to.size(),
                  stream);
    wait();
  }
  void wait() override { device.call(api.wait, stream); }

  void follow(const DeviceEvent &event) override {
    device.call(api.waitForEvent, stream,
                *static_cast<typename Api::Event *>(event.get()), 0);
  }

  void copy(void *to, const void *from, int64_t size) override {
    if (size != 0)
      device.call(api.copy, toAddress(to), toAddress(from), size, stream);
  }

  void launch(const Launch &launch) override {
    if (int64_t most = Api::getMaxBlocks(launch.threads); launch.blocks > most)
      throw Error(
          "the kernel '{}' needs {} blocks, but a launch has at most {}",
          launch.kernel, launch.blocks, most);
    typename Api::Function &function = functions[launch.kernel];
    if (!function) {
      typename Api::Scope scope(*device.gpu);
      typename Api::Function found = nullptr;
      callDriver(api, api.getFunction, &found, device.module, launch.kernel);
      // All the launches of a kernel have the same shared memory.
      api.allowSharedBytes(found, launch.sharedBytes);
      function = found;
    }
    // Early versions of HIP take arguments only as one buffer.
    size_t size = launch.arguments.size_bytes();
    auto buffer = Api::describeArguments(
        const_cast<int64_t *>(launch.arguments.data()), &size);
    about(launch.kernel, [&] {
      device.call(api.launch, function, launch.blocks, 1, 1, launch.threads, 1,
                  1, launch.sharedBytes, stream, nullptr, buffer.data());
    });
  }

  bool multiply(const RlxMatmul &matmul) override {
    typename Api::Scope scope(*device.gpu);
    return blas->multiply(matmul, stream);
  }

  void beginRecording() override {
    device.call(api.beginCapture, stream, Api::kCaptureMode);
  }

  std::function<void()> endRecording() override {
    auto graph = device.template own<typename Api::Graph>(api.destroyGraph);
    device.call(api.endCapture, stream, graph.get());
    auto executable =
        device.template own<typename Api::Executable>(api.destroyExecutable);
    device.call(api.instantiate, executable.get(), *graph, 0);
    return [this, graph, executable] {
      device.call(api.launchGraph, *executable, stream);
    };
  }

private:
  const DriverDevice &device;
  const Api &api;
  std::unique_ptr<Blas> blas = Api::createBlas();
  typename Api::Stream stream{};
  /// By the address of the name, which is in the program's code.
  std::unordered_map<const char *, typename Api::Function> functions;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_DRIVER_H
