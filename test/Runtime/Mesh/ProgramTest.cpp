// The parts of the mesh that need no MPI.

#include "rlx/Runtime/Mesh/Direct/Program.h"

#include "Runtime/Helpers.h"

#include "rlx/Runtime/Mesh/Caps.h"

#include <algorithm>
#include <numeric>

using namespace rlxrt;
using namespace rlxrt::direct;

constexpr Pools kAllIds{{0, kNumIds}, {0, kNumIds}, {0, kNumIds}, {0, kNumIds}};

/// Every rank has all others as peers, and a window 0 of 64 bytes.
static std::vector<RankRecord> makeRecords(int size, int64_t slotStride = 1) {
  std::vector<RankRecord> records(size);
  for (int rank = 0; rank < size; ++rank) {
    RankRecord &record = records[rank];
    record = {.rank = rank,
              .windows = {{0, 64, 100U + rank}},
              .slotStride = slotStride};
    std::iota(record.endpoint.begin(), record.endpoint.end(), 16 * rank);
    for (int peer = 0; peer < size; ++peer)
      if (peer != rank)
        record.peers.push_back(peer);
    IdCounts counts = countLinkIds(record.peers.size(), slotStride);
    record.slots = {0, counts.slots};
    record.channels = {0, counts.channels};
  }
  return records;
}

static Program buildAlone(const Recipe &recipe, const Topology &topology) {
  return build(recipe, topology,
               Allocator(kAllIds).allocate(recipe.countIds()));
}

/// Of a barrier on all ranks, after `alter` has had rank 0's.
static Verdict judgeBarrier(const std::vector<RankRecord> &records,
                            const std::function<void(Program &)> &alter) {
  std::vector<Findings> findings;
  for (const RankRecord &record : records) {
    Topology topology(records, record.rank);
    Program program = buildAlone(Recipe().barrier(record.peers), topology);
    if (record.rank == 0)
      alter(program);
    findings.push_back(examine({&program, 1}, topology));
  }
  return judge(findings);
}

static void edit(Program &program, size_t index, uint64_t Command::*field,
                 uint64_t value) {
  Command command = Command::decode(program.commands[index]);
  command.*field = value;
  program.commands[index] = command.encode();
}

TEST(Allocator, GivesDisjointRangesAndTakesThemBack) {
  Allocator allocator({{10, 4}, {0, 8}, {0, 8}, {0, 8}});
  Allocation a = allocator.allocate({.channels = 2, .slots = 3}),
             b = allocator.allocate({.channels = 2, .slots = 3});
  EXPECT_EQ(a.channels, (IdRange{10, 2}));
  EXPECT_EQ(b.channels, (IdRange{12, 2}));
  EXPECT_EQ(b.slots, (IdRange{3, 3}));
  allocator.release(a.receipt);
  EXPECT_TRUE(
      refuses([&] { allocator.release(a.receipt); }, "released already"));
  EXPECT_TRUE(refuses([&] { allocator.release(99); }, "unknown"));

  EXPECT_TRUE(refuses([&] { allocator.allocate({.channels = 1, .slots = 4}); },
                      "the slot pool is short"));
  EXPECT_EQ(allocator.getNumReceipts(), 1U);
  EXPECT_EQ(allocator.allocate({.channels = 2}).channels, a.channels);
  EXPECT_TRUE(refuses([] { Allocator({{65535, 2}}); }, "the channel pool"));
}

TEST(Command, HasTheDocumentedLayout) {
  Command command{1, 2, 3, 0x0504, 0x0706, 0x0908, {10, 11, 0x0d0c}};
  EncodedCommand expected{1, 0x32, 4, 5, 6, 7, 8, 9, 10};
  expected[16] = 11;
  expected[24] = 12;
  expected[25] = 13;
  EXPECT_EQ(command.encode(), expected);
  EXPECT_EQ(Command::decode(expected), command);
}

TEST(Invariant1, AnIdHasOneByteOrder) {
  constexpr EndpointId counting{0, 1, 2,  3,  4,  5,  6,  7,
                                8, 9, 10, 11, 12, 13, 14, 15};
  std::vector<RankRecord> records;
  decode(0, encode(makeRecords(2)), records);
  std::vector<Route> supplied{{0, counting}};
  for (auto [first, second] :
       {std::pair(false, false), {false, true}, {true, true}}) {
    records[0].hasRoutes = first;
    records[1].hasRoutes = second;
    Topology topology(records, 1, supplied);
    EXPECT_EQ(topology.usesSuppliedRoutes, first);
    EXPECT_EQ(buildAlone(Recipe().signal(0), topology).routes.at(0).endpoint,
              counting);
  }
  std::ranges::reverse(supplied[0].endpoint);
  Topology topology(records, 1, supplied);
  Program program = buildAlone(Recipe().signal(0), topology);
  EXPECT_EQ(examine({&program, 1}, topology).failedCheck,
            "the route to rank 0 has the endpoint id "
            "0f0e0d0c0b0a09080706050403020100, "
            "but that rank has 000102030405060708090a0b0c0d0e0f");
}

TEST(Invariant4, PackingNeverTruncates) {
  const std::tuple<const char *, uint64_t Command::*, uint64_t> fields[] = {
      {"opcode", &Command::opcode, 255},
      {"dtype", &Command::dtype, 15},
      {"reduce op", &Command::reduction, 15},
      {"channel", &Command::channel, 65535},
      {"slot", &Command::slot, 65535},
      {"window", &Command::window, 65535}};
  for (auto [name, field, limit] : fields) {
    Command command{.words = {UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    command.*field = limit;
    EXPECT_EQ(Command::decode(command.encode()), command);
    ++(command.*field);
    EXPECT_TRUE(refuses(
        [&] { command.encode(); },
        fmt::format("the {} {}: the limit is {}", name, limit + 1, limit)));
  }
  EXPECT_TRUE(
      judgeBarrier(makeRecords(17, 4096), [](Program &) {}).submitReady);
  EXPECT_TRUE(
      refuses([] { judgeBarrier(makeRecords(18, 4096), [](Program &) {}); },
              "the slot 65536: the limit is 65535"));
}

TEST(Invariant5, ARemoteSlotGoesByTheReceiversPeers) {
  Program barrier = buildAlone(Recipe().signal(2), Topology(makeRecords(3), 0));
  EXPECT_EQ(Command::decode(barrier.commands.at(0)).slot, 0U);
  Verdict verdict = judgeBarrier(
      makeRecords(3), [](Program &own) { edit(own, 1, &Command::slot, 1); });
  EXPECT_FALSE(verdict.submitReady);
  EXPECT_EQ(verdict.failedCheck,
            "on rank 0, slot 1 is not the one that rank 2 has for rank 0");
}

TEST(Verify, NamesTheFirstFailedCheck) {
  auto check = [](const std::function<void(Program &)> &alter) {
    return judgeBarrier(makeRecords(2), alter).failedCheck;
  };
  EXPECT_EQ(check([](Program &) {}), "");
  EXPECT_EQ(check([](Program &p) { edit(p, 0, &Command::channel, 1); }),
            "on rank 0, channel 1 does not belong to rank 0");
  EXPECT_EQ(check([](Program &p) { edit(p, 0, &Command::opcode, kWait); }),
            "slot 0 of rank 0 has 1 notifies, but 2 waits");
  EXPECT_EQ(check([](Program &p) { edit(p, 0, &Command::opcode, 77); }),
            "on rank 0, there is no opcode 77");
  EXPECT_EQ(check([](Program &p) { p.commands.pop_back(); }),
            "on rank 0, 1 commands with 0 arguments do not fill an allocation "
            "of 2 with 0");
  EXPECT_EQ(check([](Program &p) { p.windows.push_back({1, {0, 64, 5}}); }),
            "on rank 0, the token of window 0 of rank 1 is not that of a live "
            "window");
}

TEST(Build, RefusesWhatCannotRun) {
  Topology topology(makeRecords(2), 0);
  auto attempt = [&](const Recipe &recipe) {
    return [=] { buildAlone(recipe, topology); };
  };
  EXPECT_TRUE(refuses(attempt(Recipe().push(1, {0, 0, 0, 0})), "empty range"));
  EXPECT_TRUE(refuses(attempt(Recipe().pull(1, {3, 0, 0, 1})), "no window 3"));
  EXPECT_TRUE(
      refuses(attempt(Recipe().signal(0)), "rank 0 is no peer of rank 0"));
}

TEST(Wire, RefusesEveryCutAndEveryExtraByte) {
  Caps caps = Caps::ofBoard(2, {"id", 4, 5, "f32", ""}), copy;
  std::string bytes = encode(caps);
  decode(2, bytes, copy);
  EXPECT_EQ(copy.board.value_or(BoardDescriptor()).outputElems, 5);
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_TRUE(refuses([&] { decode(2, bytes.substr(0, size), copy); },
                        "from rank 2: the message is truncated"));
  EXPECT_TRUE(
      refuses([&] { decode(2, bytes + "x", copy); }, "1 bytes too long"));
  std::vector<std::string> list;
  EXPECT_TRUE(
      refuses([&] { decode(2, encode(INT64_MAX), list); }, "truncated"));
}

TEST(Topology, RefusesARecordWhoseIdsDoNotExist) {
  std::vector<RankRecord> records = makeRecords(2);
  records[1].slots.start = -448;
  EXPECT_TRUE(
      refuses([&] { Topology(records, 0); }, "rank 1 claims 1 ids from -448"));
}
