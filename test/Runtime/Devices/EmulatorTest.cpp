#include "Runtime/Helpers.h"

#include "rlx/Runtime/Devices/Devices.h"

#include <bit>

using namespace rlxrt;

namespace {

constexpr int64_t kThreads = 256, kBytes = kThreads * sizeof(uint32_t);

/// Kernels as the compiler leaves them, with a word of memory for each thread.
class EmulatorTest : public testing::Test {
protected:
  std::vector<uint32_t> run(EmulatedKernel newKernel,
                            int64_t sharedBytes = kBytes) {
    kernel = newKernel;
    std::array arguments{std::bit_cast<int64_t>(memory)};
    stream->launch({"k", 1, kThreads, sharedBytes, arguments});
    std::vector<uint32_t> words(kThreads);
    stream->download(std::as_writable_bytes(std::span(words)), memory);
    return words;
  }

  testing::AssertionResult reports(EmulatedKernel faulty,
                                   std::string_view phrase) {
    return refuses([&] { run(faulty); }, phrase);
  }

  EmulatedKernel kernel = nullptr;
  std::unique_ptr<Device> device =
      createEmulator([this](const char *) { return kernel; }, {.warpSize = 32});
  std::unique_ptr<DeviceStream> stream = device->createStream();
  void *memory = device->allocate(kBytes);
};

uint32_t &at(EmulatedThread *self, uint64_t address) {
  return *static_cast<uint32_t *>(self->access(self, address, 4, 4, 1, 0));
}
uint32_t &inGlobal(EmulatedThread *self, int64_t index) {
  return at(self, self->arguments[0] + 4 * index);
}
uint32_t &inShared(EmulatedThread *self, int64_t index) {
  return at(self, kSharedAddress + 4 * index);
}
void barrier(EmulatedThread *self, int64_t site) {
  self->meet(self, Meeting::Barrier, site, nullptr, nullptr);
}

void meet(EmulatedThread *self, Meeting meeting,
          const std::array<uint32_t, 16> &operands = {}) {
  std::array<uint32_t, 4> results{};
  self->meet(self, meeting, 1, operands.data(), results.data());
}
/// Every thread copies the first 16 bytes.
void startCopy(EmulatedThread *self) {
  auto words = std::bit_cast<std::array<uint32_t, 4>>(std::array<uint64_t, 2>{
      kSharedAddress, static_cast<uint64_t>(self->arguments[0])});
  meet(self, Meeting::Copy, {words[0], words[1], words[2], words[3]});
  meet(self, Meeting::BatchCopies);
}
/// Of rows in registers, and eight columns at the start of shared memory.
void startProduct(EmulatedThread *self) {
  meet(self, Meeting::GroupMmaF16, {4, 0, 0, 0, 0, 0, 1 << 30});
  meet(self, Meeting::BatchProducts);
}

} // namespace

TEST_F(EmulatorTest, ACopyArrivesWhenItIsAwaited) {
  std::vector<uint32_t> words = run([](EmulatedThread *self) {
    inGlobal(self, 0) = 7;
    startCopy(self);
    meet(self, Meeting::AwaitCopies, {1});
    inGlobal(self, 4) = inShared(self, 0);
    meet(self, Meeting::AwaitCopies, {0});
    inGlobal(self, 5) = inShared(self, 0);
  });
  EXPECT_EQ(words[4], UINT32_MAX);
  EXPECT_EQ(words[5], 7U);
  EXPECT_TRUE(reports(startCopy, "ends before its copies"));
}

TEST_F(EmulatorTest, ReportsAWriteUnderAProduct) {
  EXPECT_TRUE(reports(
      [](EmulatedThread *self) {
        startProduct(self);
        inShared(self, 0) = 0;
      },
      "which is being read by a product"));
  EXPECT_TRUE(reports(
      [](EmulatedThread *self) {
        startProduct(self);
        startCopy(self);
      },
      "which a product may still read"));
}

TEST_F(EmulatorTest, ABarrierOrdersSharedMemory) {
  std::vector<uint32_t> words = run([](EmulatedThread *self) {
    inShared(self, self->thread) = self->thread;
    barrier(self, 0);
    inGlobal(self, self->thread) = inShared(self, 255 - self->thread);
  });
  for (uint32_t i = 0; i < words.size(); ++i)
    EXPECT_EQ(words[i], 255 - i);
}

TEST_F(EmulatorTest, AMissingBarrierReadsPoison) {
  std::vector<uint32_t> words = run([](EmulatedThread *self) {
    inShared(self, self->thread) = self->thread;
    inGlobal(self, self->thread) = inShared(self, 255 - self->thread);
  });
  EXPECT_EQ(words[0], UINT32_MAX);
}

TEST_F(EmulatorTest, AShuffleStaysInItsWarp) {
  std::vector<uint32_t> words = run([](EmulatedThread *self) {
    uint32_t operands[] = {UINT32_MAX, static_cast<uint32_t>(self->thread), 17,
                           31},
             results[2];
    self->meet(self, Meeting::ShuffleButterfly, 0, operands, results);
    inGlobal(self, self->thread) = results[0];
  });
  for (uint32_t i = 0; i < words.size(); ++i)
    EXPECT_EQ(words[i], i ^ 17);
}

TEST_F(EmulatorTest, ReportsDivergentBarriers) {
  EXPECT_TRUE(
      reports([](EmulatedThread *self) { barrier(self, self->thread == 7); },
              "thread 0 waits at barrier 0, but thread 7 waits at barrier 1"));
  EXPECT_TRUE(reports(
      [](EmulatedThread *self) {
        if (self->thread < 64)
          barrier(self, 3);
      },
      "thread 0 waits at barrier 3, but thread 64 has ended"));
}

TEST_F(EmulatorTest, ReportsBadAccesses) {
  EXPECT_TRUE(reports(
      [](EmulatedThread *self) { inGlobal(self, self->thread + 1) = 0; },
      "thread 255 writes 4 bytes at offset 1024 of an allocation of 1024 "
      "bytes, which is out of bounds"));
  EXPECT_TRUE(reports(
      [](EmulatedThread *self) { inShared(self, self->thread - 1) = 0; },
      "offset -4 of shared memory"));
  EXPECT_TRUE(reports(
      [](EmulatedThread *self) { at(self, self->arguments[0] + 2) = 0; },
      "not aligned to 4"));
  device->free(memory);
  EXPECT_TRUE(reports([](EmulatedThread *self) { inGlobal(self, 0) = 0; },
                      "out of bounds"));
}

TEST_F(EmulatorTest, RefusesTooMuchSharedMemory) {
  EXPECT_TRUE(refuses([&] { run([](EmulatedThread *) {}, 49 << 10); },
                      "needs 50176 bytes of shared memory"));
}
