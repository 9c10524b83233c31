// Each of these runs on all ranks of a job; test_mesh_roles.py starts them.

#include "rlx/Runtime/Mesh/Direct/Channels.h"

#include "Runtime/Helpers.h"

#include "rlx/Runtime/Mesh/Stream.h"

#include <algorithm>
#include <numeric>

using namespace rlxrt;
using namespace rlxrt::direct;
using namespace std::chrono_literals;

namespace {

class Ranks : public testing::Test {
protected:
  Ranks() {
    for (int peer = 0; peer < size; ++peer)
      if (peer != rank)
        peers.push_back(peer);
  }

  void TearDown() override { EXPECT_EQ(countLiveHandles(), 0); }

  Program prepare(Channels &channels, const Recipe &recipe,
                  const Topology &topology) {
    Program program = channels.build(recipe, topology);
    EXPECT_EQ(channels.verify({&program, 1}, topology).failedCheck, "");
    return program;
  }

  /// All of the life cycle, with a barrier. Returns whether it took its routes.
  bool runBarrier(ChannelOptions options, std::vector<Route> routes = {}) {
    Channels channels(job, std::move(options));
    channels.registerWindow(64);
    Topology topology = channels.exchange({peers, 1, std::move(routes)});
    Program program = channels.build(Recipe().barrier(peers), topology);
    if (Verdict verdict = channels.verify({&program, 1}, topology);
        !verdict.submitReady)
      throw Error("{}", verdict.failedCheck);
    channels.submit(program);
    return topology.usesSuppliedRoutes;
  }

  std::vector<std::string> traceSteps() {
    std::vector<std::string> steps;
    runBarrier(
        {.observer = [&](std::string_view step) { steps.emplace_back(step); }});
    return steps;
  }

  void meet() { job.allGather("meeting", {}); }

  Job job{{.timeout = 30s, .makesWindows = true}};
  int rank = job.getRank(), size = job.getSize();
  std::vector<int> peers;
};

} // namespace

static EndpointId makeEndpoint(int rank) {
  EndpointId id;
  std::iota(id.begin(), id.end(), 16 * rank);
  return id;
}

static StepObserver failAt(size_t number) {
  return [number](std::string_view) mutable {
    if (number-- == 0)
      throw Error("an injected fault");
  };
}

TEST_F(Ranks, Invariant1_EndpointsCrossUnchanged) {
  Channels channels(job, {.endpoint = makeEndpoint(rank)});
  for (const Route &route : channels.exchange({peers}).routes)
    EXPECT_EQ(route.endpoint, makeEndpoint(route.peer));
}

TEST_F(Ranks, Invariant2_DestructionReleasesEverything) {
  for (int cycle = 0; cycle < 200; ++cycle) {
    Channels channels(job);
    channels.registerWindow(128);
    channels.exchange({peers});
    EXPECT_EQ(countLiveHandles(), 3);
    if (cycle % 2 == 0)
      continue;
    channels.close();
    channels.close();
    EXPECT_EQ(channels.getNumReceipts(), 0U);
    EXPECT_TRUE(refuses([&] { channels.registerWindow(1); }, "closed"));
  }
  size_t numSteps = traceSteps().size();
  EXPECT_GE(numSteps, 9U);
  for (size_t step = 0; step < numSteps; ++step) {
    EXPECT_TRUE(refuses(
        [&] { runBarrier({.observer = rank == 1 ? failAt(step) : nullptr}); },
        "an injected fault"));
    EXPECT_EQ(countLiveHandles(), 0);
  }
  Channels channels(job);
  EXPECT_TRUE(refuses([&] { channels.exchange({peers, rank == 1 ? 0 : 1}); },
                      "rank 1"));
  EXPECT_EQ(channels.getNumReceipts(), 0U);
}

TEST(AtExit, Invariant2_WhatIsStillOpenIsReleasedBeforeMPIEnds) {
  // Handlers run last first, and this comes before MPI's.
  std::atexit([] {
    int hasEnded = 0;
    MPI_Finalized(&hasEnded);
    if (!hasEnded || countLiveHandles() != 0)
      std::_Exit(3);
  });
  static auto *channels = new Channels(*new Job({}));
  channels->registerWindow(64);
  EXPECT_EQ(countLiveHandles(), 3);
}

TEST_F(Ranks, Invariant3_ZeroIsAValidId) {
  Channels channels(job);
  EXPECT_EQ(channels.registerWindow(8).id, 0);
  Topology topology = channels.exchange({peers});
  Program program = prepare(channels, Recipe().barrier(peers), topology);
  EXPECT_EQ(topology.getOwn().slots.start, 0);
  EXPECT_EQ(topology.getOwn().channels.start, 0);
  EXPECT_EQ(program.allocation.commands.start, 0);
  channels.submit(program);
}

TEST_F(Ranks, Invariant5_NobodyLeavesABarrierEarly) {
  Channels channels(job);
  // Each rank has its peers in another order.
  std::ranges::rotate(peers, peers.begin() + rank % std::ssize(peers));
  Program barrier =
      prepare(channels, Recipe().barrier(peers), channels.exchange({peers}));
  std::vector<int64_t> entries, exits;
  for (int round = 0; round < 100; ++round) {
    if (round % size == rank)
      std::this_thread::sleep_for(2ms);
    // The ranks are on one host, and so have one clock.
    entries.push_back(
        std::chrono::steady_clock::now().time_since_epoch().count());
    channels.submit(barrier);
    exits.push_back(
        std::chrono::steady_clock::now().time_since_epoch().count());
  }
  for (const std::vector<int64_t> &theirs :
       job.allGatherValues("comparing", entries))
    for (size_t round = 0; round < exits.size(); ++round)
      EXPECT_GE(exits[round], theirs[round]);
}

TEST_F(Ranks, Invariant6_FailureIsCollective) {
  size_t numSteps = traceSteps().size();
  for (int failing = 0; failing < size; ++failing) {
    for (size_t step = 0; step < numSteps; ++step)
      EXPECT_TRUE(refuses(
          [&] {
            runBarrier({.observer = rank == failing ? failAt(step) : nullptr});
          },
          fmt::format("rank {}", failing)));
    ChannelOptions options;
    options.pools.slots.count = rank == failing ? 0 : 16;
    EXPECT_TRUE(
        refuses([&] { runBarrier(options); },
                fmt::format("rank {} failed while exchanging records: the slot "
                            "pool is short",
                            failing)));
    runBarrier({});
  }
}

TEST_F(Ranks, Invariant7_AllRanksMakeTheSameCalls) {
  std::vector<std::string> usual = traceSteps(), steps;
  std::vector<Route> routes;
  routes.reserve(std::size(peers));
  for (int peer : peers)
    routes.push_back({peer, makeEndpoint(peer)});
  auto run = [&](std::vector<Route> ofRankOne) {
    steps.clear();
    return runBarrier(
        {.endpoint = makeEndpoint(rank),
         .observer = [&](std::string_view step) { steps.emplace_back(step); }},
        rank == 1 ? std::move(ofRankOne) : routes);
  };
  EXPECT_TRUE(run(routes));
  EXPECT_EQ(steps, usual);
  EXPECT_FALSE(run({}));
  EXPECT_EQ(steps, usual);
  EXPECT_FALSE(run({routes.front()}));
  EXPECT_EQ(steps, usual);
  std::vector<Route> wrong = routes;
  std::ranges::reverse(wrong.front().endpoint);
  EXPECT_TRUE(refuses([&] { run(wrong); }, "on rank 1, the route to rank 0"));
  EXPECT_EQ(steps, usual);
  EXPECT_TRUE(refuses([&] { job.allGather(rank == 1 ? "here" : "there", {}); },
                      "rank 1 is here, and rank 0 is there"));
}

TEST_F(Ranks, Invariant8_AllocationAndEmissionShareOneCount) {
  Channels channels(job);
  int64_t window = channels.registerWindow(64).id;
  Topology topology = channels.exchange({peers});
  std::span<std::byte> memory = channels.getMemory(window);
  // Byte `i` goes to byte `32 + i` of the next rank, by an argument if `i <
  // count`.
  auto makeRecipe = [&](uint64_t count) {
    Recipe recipe;
    for (uint64_t i = 0; i < 16; ++i)
      recipe.push((rank + 1) % size,
                  {window, i, i < count ? Operand() : 32 + i, 1});
    return recipe.barrier(peers);
  };
  for (uint64_t count = 0; count <= kMaxArguments; ++count) {
    std::ranges::fill(memory.first(32), std::byte(count + 1));
    Program program = prepare(channels, makeRecipe(count), topology);
    EXPECT_EQ(std::ranges::count(
                  program.commands, kLoadArg,
                  [](const EncodedCommand &bytes) { return bytes[0]; }),
              count);
    std::vector<uint64_t> arguments(count);
    std::iota(arguments.begin(), arguments.end(), 32);
    channels.submit(program, arguments);
    EXPECT_EQ(std::ranges::count(memory.subspan(32, 16), std::byte(count + 1)),
              16);
    channels.release(program);
  }
  EXPECT_TRUE(refuses([&] { channels.build(makeRecipe(14), topology); },
                      "14 arguments, but the limit is 13"));
  EXPECT_EQ(channels.getNumReceipts(), 1U);
}

TEST_F(Ranks, CopiesBothWaysAndLeavesTheGuards) {
  constexpr std::byte guard{0xee};
  auto getByte = [](int owner, uint64_t i) {
    return std::byte((i * 7 + i / 251 + owner) % 199);
  };
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (uint64_t length : {1, 4097, 8 << 20}) {
    // The source, a guard, what is pushed, a guard, what is pulled, and a
    // guard.
    Channels channels(job);
    int64_t window =
        channels.registerWindow(static_cast<int64_t>(3 * (length + 1))).id;
    std::span<std::byte> memory = channels.getMemory(window);
    std::ranges::fill(memory, guard);
    for (uint64_t i = 0; i < length; ++i)
      memory[i] = getByte(rank, i);
    channels.submit(
        prepare(channels,
                Recipe()
                    .barrier(peers)
                    .push(next, {window, 0, length + 1, length})
                    .pull(next, {window, 2 * (length + 1), 0, length})
                    .barrier(peers),
                channels.exchange({peers})));
    std::vector<std::byte> expected;
    for (int owner : {rank, previous, next}) {
      for (uint64_t i = 0; i < length; ++i)
        expected.push_back(getByte(owner, i));
      expected.push_back(guard);
    }
    EXPECT_TRUE(std::ranges::equal(memory, expected));
  }
}

TEST_F(Ranks, ReducesAndTradesAllToAll) {
  Channels channels(job);
  int64_t window = channels.registerWindow(int64_t{8} * (2 * size + 1)).id;
  std::span values(
      reinterpret_cast<int64_t *>(channels.getMemory(window).data()),
      2 * size + 1);
  std::iota(values.begin(), values.end(), 100 * rank);
  values.back() = 0;
  Topology topology = channels.exchange({peers});
  Recipe recipe;
  recipe.barrier(peers);
  if (rank != 0)
    recipe.accumulate(0, {window, 0, uint64_t{16} * size, 8}, kInt64, kSum);
  recipe.allToAll(topology.getOwn(), window, 8, 0, uint64_t{8} * size);
  channels.submit(prepare(channels, recipe, topology));
  for (int peer : peers)
    EXPECT_EQ(values[size + peer], 100 * peer + rank);
  EXPECT_EQ(values.back(), rank == 0 ? 100 * size * (size - 1) / 2 : 0);
}

TEST_F(Ranks, KeepsEarlyAndRepeatedNotifications) {
  Channels channels(job);
  Topology topology = channels.exchange({peers});
  std::array programs{
      channels.build(Recipe().signal((rank + 1) % size), topology),
      channels.build(Recipe().wait((rank + size - 1) % size), topology)};
  EXPECT_TRUE(channels.verify(programs, topology).submitReady);
  for (int i = 0; i < 5; ++i)
    channels.submit(programs[0]);
  meet();
  for (int i = 0; i < 5; ++i)
    channels.submit(programs[1]);
  EXPECT_FALSE(channels.isReady(programs[1]));
}

TEST_F(Ranks, SubmitRefusesBeforeAByteMoves) {
  Channels channels(job);
  int64_t window = channels.registerWindow(10).id;
  std::span<std::byte> memory = channels.getMemory(window);
  std::ranges::fill(memory, std::byte(rank));
  Topology topology = channels.exchange({peers});
  int next = (rank + 1) % size;

  Program past = channels.build(
      Recipe().push(next, {window, 0, rank == 1 ? 1 : 0, 10}), topology);
  Verdict verdict = channels.verify({&past, 1}, topology);
  EXPECT_FALSE(verdict.submitReady);
  EXPECT_EQ(verdict.failedCheck, "on rank 1, 10 bytes at offset 1 are outside "
                                 "window 0 of rank 2, which has 10");
  EXPECT_TRUE(refuses([&] { channels.submit(past); }, "has not been verified"));

  Program program = prepare(channels,
                            Recipe()
                                .push(next, {window, 0, 0, 1})
                                .push(next, {window, 0, std::nullopt, 2}),
                            topology);
  for (uint64_t offset : {uint64_t{9}, UINT64_MAX})
    EXPECT_TRUE(refuses([&] { channels.submit(program, {&offset, 1}); },
                        "outside window 0"));
  EXPECT_TRUE(
      refuses([&] { channels.submit(program); }, "takes 1 arguments, got 0"));
  std::array<uint64_t, 1> valid{8};
  Program altered = program;
  ++altered.commands.back()[8];
  EXPECT_TRUE(refuses([&] { channels.submit(altered, valid); }, "altered"));
  meet();
  EXPECT_EQ(std::ranges::count(memory, std::byte(rank)), 10);

  channels.releaseWindow(window);
  EXPECT_EQ(channels.registerWindow(10).id, window);
  EXPECT_TRUE(refuses([&] { channels.submit(program, valid); },
                      "has died with its window"));
}

TEST_F(Ranks, AWaitingRankSleeps) {
  std::clock_t before = std::clock();
  if (rank == 0)
    std::this_thread::sleep_for(1s);
  meet();
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 4);
}

TEST(Lost, APayloadOfAnotherLengthIsRefused) {
  Job job({.timeout = 30s});
  Stream stream(job, TransportKind::Messages,
                Neighbours{1 - job.getRank(), 1 - job.getRank()});
  if (job.getRank() == 1) {
    job.post(0, MessageKind::Stream,
             encode(std::optional<Ending>(), std::vector<std::string>{"x"},
                    std::vector{TensorType::parse("4xf32")},
                    std::vector<std::optional<int64_t>>(1)));
    job.send(0, MessageKind::Stream, asBytes("twelve bytes"), nullptr);
  }
  EXPECT_TRUE(refuses([&] { stream.receive(); },
                      "rank 1 announced 16 bytes, but sent 12"));
}

TEST(LostInACall, TheSilentRankIsNamed) {
  Job job({.timeout = 2s, .makesWindows = true});
  if (job.getRank() == 2)
    std::this_thread::sleep_for(60s);
  EXPECT_TRUE(refuses(
      [&] {
        job.callCollective("MPI_Barrier", [own = job.getCommunicator()] {
          return MPI_Barrier(own);
        });
      },
      "in MPI_Barrier for rank 2, which does not answer"));
}
