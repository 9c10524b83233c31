#include "CAPI/Helpers.h"
#include "rlx-c/Graph.h"

TEST(RuntimeAPI, GivesTheSignature) {
  Owned<RlxProgram> program = load(kSquare);
  ASSERT_EQ(rlxProgramGetNumInputs(program.get()), 1U);
  ASSERT_EQ(rlxProgramGetNumResults(program.get()), 1U);
  EXPECT_STREQ(rlxProgramGetInputName(program.get(), 0), "x");
  EXPECT_STREQ(rlxProgramGetInputType(program.get(), 0).element, "f32");
  EXPECT_EQ(rlxProgramGetResultType(program.get(), 0).shape[0], RLX_DYNAMIC);
  EXPECT_EQ(rlxProgramGetInputName(program.get(), 1), nullptr);
  EXPECT_EQ(rlxProgramGetResultType(program.get(), 1).element, nullptr);
}

TEST(RuntimeAPI, RefusesBadInput) {
  RlxProgram *program = nullptr;
  RlxArray *array = nullptr;
  int64_t extent = -2;
  EXPECT_NE(describe(rlxProgramLoad(nullptr, "/no/such.rlx", &program))
                .find("/no/such.rlx"),
            std::string::npos);
  EXPECT_EQ(describe(rlxProgramLoadBytes(nullptr, "junk", 4, &program)),
            "not an RLX artifact");
  EXPECT_EQ(describe(rlxArrayCreate({"float", 0, nullptr}, nullptr, &array)),
            "'float' is not an element type, such as f32");
  EXPECT_EQ(describe(rlxArrayCreate({"f32", 1, &extent}, nullptr, &array)),
            "there is no tensor with the sizes -2");
  std::string error;
  EXPECT_FALSE(run(load(kSquare), {}, &error));
  EXPECT_EQ(error, "expected 1 input, got 0; the function takes 'x' (?xf32)");
}

TEST(RuntimeAPI, ResultsOutliveLaterCallsAndTheProgram) {
  Owned<RlxProgram> program = load(kSquare);
  float three = 3;
  std::vector<Owned<RlxArray>> powers;
  powers.push_back(wrap({&three, 1}));
  for (int i = 0; i < 3; ++i)
    powers.push_back(run(program, {powers.back().get()}));
  program.reset();
  EXPECT_EQ(view(powers[1])[0], 9);
  EXPECT_EQ(view(powers[2])[0], 81);
  EXPECT_EQ(view(powers[3])[0], 6561);
}

TEST(RuntimeAPI, UpdatesADonatedInputOnlyIfThatIsSafe) {
  std::vector<float> weight{7}, cache{1, 2, 3};
  Owned<RlxLoader> loader(rlxLoaderCreate(), rlxLoaderDestroy);
  EXPECT_EQ(
      describe(rlxLoaderAddParameter(loader.get(), "w", wrap(weight).get())),
      "");
  Owned<RlxProgram> program = load(R"(
    func.func @main(%x: tensor<3xf32> {rlx.donated}, %other: tensor<3xf32>,
                    %w: tensor<1xf32> {rlx.name = "w"}) -> tensor<3xf32> {
      %y = rlx.update_slice %x, %w at [1] : tensor<3xf32>, tensor<1xf32>
      return %y : tensor<3xf32>
    })",
                                   loader.get());
  EXPECT_TRUE(rlxProgramIsInputDonated(program.get(), 0));
  std::vector<float> other(3);
  EXPECT_EQ(
      view(run(program, {wrap(cache, false).get(), wrap(other).get()}))[1], 7);
  EXPECT_EQ(view(run(program, {wrap(cache).get(), wrap(cache).get()}))[1], 7);
  EXPECT_EQ(cache[1], 2);
  EXPECT_EQ(view(run(program, {wrap(cache).get(), wrap(other).get()})).data(),
            cache.data());
  EXPECT_EQ(cache, (std::vector<float>{1, 7, 3}));
}

TEST(GraphAPI, ReturnsABuildersException) {
  auto builder = [](RlxVector **out, const RlxVector *, void *) -> int {
    rlxErrorDestroy(rlxVectorSetList(out, nullptr, 0));
    throw std::runtime_error("no such layer");
  };
  RlxClosure *closure = nullptr;
  RlxGraph *graph = nullptr;
  RlxVector *outputs = nullptr;
  EXPECT_EQ(describe(rlxClosureCreate(builder, nullptr, nullptr, &closure)),
            "");
  EXPECT_EQ(describe(rlxCompile(closure, 0, nullptr, &graph)), "");
  EXPECT_EQ(describe(rlxApplyMulti(graph, nullptr, nullptr, &outputs)),
            "no such layer");
  EXPECT_EQ(outputs, nullptr);
  rlxClosureDestroy(closure);
  rlxGraphDestroy(graph);
}

/// Gives the error of a call of `kSquare` that leaves its result in `home`.
static std::string squareInto(std::span<float> input, std::span<float> home,
                              bool isWritable = true) {
  Owned<RlxArray> own = wrap(home, isWritable);
  RlxArray *homes[] = {own.get()};
  RlxVector *inputs = nullptr, *results = nullptr;
  EXPECT_EQ(describe(rlxVectorSetValue(&inputs, wrap(input).get())), "");
  std::string error = describe(
      rlxProgramRunInto(load(kSquare).get(), inputs, homes, 1, &results));
  rlxVectorDestroy(inputs);
  rlxVectorDestroy(results);
  return error;
}

TEST(Homes, TakeTheResultsOrAreRefused) {
  alignas(64) std::array<float, 32> memory{1, 2, 3};
  std::span<float> all(memory), input = all.first(3);
  EXPECT_EQ(squareInto(input, all.subspan(16, 3)), "");
  EXPECT_EQ(std::vector(&all[16], &all[20]), (std::vector<float>{1, 4, 9, 0}));

  EXPECT_EQ(squareInto(input, all.subspan(16, 2)),
            "result 0 is 3xf32, but its home is 2xf32");
  EXPECT_EQ(squareInto(all.subspan(2, 3), input),
            "the home of a result overlaps another array of the call");
  std::string unfit =
      "the home of result 0 must be writable, and aligned to 64 bytes";
  EXPECT_EQ(squareInto(input, all.subspan(17, 3)), unfit);
  EXPECT_EQ(squareInto(input, all.subspan(16, 3), /*isWritable=*/false), unfit);
}

TEST(RuntimeAPI, KeepsAStateThatOutlivesItsProgram) {
  Owned<RlxProgram> program = load(R"(
    !t = tensor<1xf32>
    func.func @main(%x: !t, %sum: !t {rlx.state = 0, rlx.zeros}) -> (!t, !t) {
      %y = rlx.binary add %sum, %x : !t, !t -> !t
      return %y, %sum : !t, !t
    })");
  EXPECT_EQ(rlxProgramGetNextValue(program.get(), 0), -1);
  EXPECT_EQ(rlxProgramGetNextValue(program.get(), 1), 0);
  RlxState *made = nullptr;
  ASSERT_EQ(describe(rlxStateCreate(program.get(), &made)), "");
  Owned<RlxState> state(made, rlxStateDestroy);
  program.reset();
  auto add = [&](float x) {
    RlxVector *inputs = nullptr, *results = nullptr;
    RlxArray *before = nullptr;
    EXPECT_EQ(describe(rlxVectorSetValue(&inputs, wrap({&x, 1}).get())), "");
    EXPECT_EQ(describe(rlxStateRun(state.get(), inputs, &results)), "");
    EXPECT_EQ(rlxVectorGetSize(results), 1U);
    EXPECT_EQ(describe(rlxVectorGet(results, 0, &before)), "");
    rlxVectorDestroy(inputs);
    rlxVectorDestroy(results);
    return view(Owned<RlxArray>(before, rlxArrayDestroy))[0];
  };
  EXPECT_EQ(add(2), 0);
  EXPECT_EQ(add(3), 2);
  EXPECT_EQ(add(0), 5);
  EXPECT_EQ(describe(rlxStateReset(state.get())), "");
  EXPECT_EQ(add(1), 0);
  EXPECT_EQ(describe(rlxStateReset(nullptr)), "the state is empty");
}
