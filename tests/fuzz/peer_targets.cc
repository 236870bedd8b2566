#include <cmath>

#include "common/compare/comparison.h"
#include "common/protocol/limits.h"
#include "tests/fuzz/target.h"
#include "tests/support/fake_side.h"

namespace reckon::fuzz {
namespace {

// Both protocol targets read a byte of options, and then sized messages.
template <typename Message>
bool ReadMessage(ByteReader& in, Message& message) {
  const std::string_view bytes = in.Sized();
  const google::protobuf::LogSilencer quiet;
  return in.ok() && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

FakeCopy SourceCopy() { return {{{1, "a"}, {2, "b"}, {3, "c"}}}; }

// On a clock that never waits.
v1::Summary Compare(uint8_t choice, SideOpener open) {
  absl::Time now;
  const ComparisonOptions options{
      .exchange = {.strategy = StepOf(v1::Strategy(choice % 5)), .strong = choice >= 250},
      .wait_policy = {.timeout = absl::Seconds(10)},
      .clock = {[&] { return now; },
                [&](absl::Duration time) { return now += 100 * time, absl::OkStatus(); }}};
  PagePool pool(/*memory_bytes=*/1 << 20, "/tmp");
  return CompareTable(open, options, pool, [](const v1::ReconcileResponse& event) {
    Require(v1::ReconcileResponse().ParseFromString(event.SerializeAsString()),
            "a client can read each event");
    return absl::OkStatus();
  });
}

// Makes honest sides look like replicas of each kind.
void AddReplication(int kind, bool is_target, v1::ExchangeResponse& frame) {
  if (frame.has_root() && kind == 2) frame.mutable_root()->mutable_exactness()->set_offset(7);
  if (frame.has_root() && kind == 4) frame.mutable_root()->mutable_boundary()->set_watermark(7);
  if (!frame.has_position()) return;
  v1::Position& position = *frame.mutable_position();
  position.set_engine(kind == 3 ? v1::Position::ENGINE_MYSQL : v1::Position::ENGINE_POSTGRESQL);
  position.set_log("1");
  position.set_offset(7);
  position.set_standby(is_target && kind == 1);
  if (kind == 2 && is_target) {
    v1::Position::Subscription& subscription = *position.add_subscriptions();
    subscription.set_ready(true);
    subscription.set_running(true);
    subscription.set_applied(7);
    subscription.set_copied(8);
  } else if (kind == 2) {
    position.add_slots()->set_confirmed(7);
  } else if (kind == 3) {
    position.set_log(is_target ? "2" : "1");
    position.set_can_feed(true);
    v1::Position::Stream& stream = *position.add_streams();
    stream.set_writer("1");
    stream.set_count(7);
    for (const uint64_t end : {1, 7}) stream.add_runs(end);
    if (is_target) position.add_channels()->set_upstream_id(1);
  }
}

// What travels in honest comparisons: the requests to the target, or the frames of both sides.
Seeds Transcripts(bool of_requests) {
  Seeds seeds;
  for (uint8_t choice = 0; choice < 10; ++choice) {
    ByteWriter transcript;
    transcript.Fixed(choice);
    const auto recording = [&](FakeCopy copy, bool is_target) {
      if (choice == 8) copy.rows_in_cells = copy.rows;
      copy.tamper = [&, is_target](const v1::ExchangeRequest& request,
                                   v1::ExchangeResponse& frame) {
        AddReplication(choice < 5 ? 0 : choice - 4, is_target, frame);
        if (!of_requests) transcript.Sized(frame.SerializeAsString());
        if (of_requests && is_target && frame.last()) transcript.Sized(request.SerializeAsString());
        return absl::OkStatus();
      };
      return FakeSide({copy});
    };
    const v1::Summary summary = Compare(choice, [&] {
      return Sides{recording(SourceCopy(), false),
                   recording({{{2, "x"}, {3, "c"}, {4, "d"}}}, true)};
    });
    Require(DifferingRows(summary) == 3, "a seed is a whole comparison");
    seeds.emplace_back(transcript.view());
  }
  return seeds;
}

void RunResponder(std::string_view input) {
  // One request may rightly cost 32 MiB of cells.
  constexpr int kMaxRequests = 12;
  ByteReader in(input);
  FakeCopy copy = SourceCopy();
  if (in.Fixed<uint8_t>() == 8) copy.rows_in_cells = copy.rows;
  const std::unique_ptr<Channel> channel = FakeChannel(copy);
  v1::ExchangeRequest request;
  for (int count = 0; count < kMaxRequests && ReadMessage(in, request); ++count) {
    channel->Send(request).IgnoreError();
    bool ended = request.has_renew() || request.rows().more();
    for (auto frame = channel->Receive(); frame.ok(); frame = channel->Receive()) {
      Require(frame->ByteSizeLong() <= kMaxFrameBytes, "a frame keeps to its limit");
      if (frame->has_failure()) return;
      Require(!std::exchange(ended, frame->last()), "nothing follows the end of an answer");
    }
    Require(ended, "each answer ends");
  }
}

// Ignores what it is asked.
class ScriptedChannel final : public Channel {
 public:
  explicit ScriptedChannel(ByteReader& script) : script_(script) {}

  absl::Status Send(const v1::ExchangeRequest& /*request*/) override { return absl::OkStatus(); }

  absl::StatusOr<v1::ExchangeResponse> Receive() override {
    if (v1::ExchangeResponse frame; ReadMessage(script_, frame)) return frame;
    return Fail(Reason::kPeerUnavailable, "the script has ended");
  }

  bool is_metered() const override { return true; }

 private:
  ByteReader& script_;
};

void RunComparison(std::string_view input) {
  ByteReader in(input);
  const v1::Summary summary = Compare(in.Fixed<uint8_t>(), [&] {
    return Sides{Side("source", std::make_unique<ScriptedChannel>(in)),
                 Side("target", std::make_unique<ScriptedChannel>(in))};
  });
  Require(summary.has_failure() == (summary.verdict() == v1::VERDICT_INCOMPLETE),
          "exactly an incomplete result has a reason");
  Require(in.ok() || summary.has_failure(), "a peer that breaks off leaves the result incomplete");
}

// The bytes are elements, whose cells are then added to those that follow them.
void RunCells(std::string_view input) {
  ByteReader in(input);
  std::vector<Element> elements(in.Fixed<uint8_t>() % 16);
  for (Element& element : elements) element = in.Fixed<Element>();
  const size_t lefts = in.Fixed<uint8_t>() % (elements.size() + 1);
  std::vector<Cell> cells(in.Fixed<uint8_t>());
  AddToCells(std::span(elements).first(lefts), cells);
  RemoveFromCells(std::span(elements).subspan(lefts), cells);
  for (Cell& cell : cells) cell += in.Fixed<Cell>();
  if (const std::optional<SetDifference> difference = Decode(cells)) {
    RemoveFromCells(difference->only_left, cells);
    AddToCells(difference->only_right, cells);
    Require(cells == std::vector<Cell>(cells.size()), "a decode accounts for every cell");
  }

  std::string counts(input);
  counts.resize(sizeof(CellCounts));
  const double estimate = EstimateDifference(Load<CellCounts>(counts.data()), {});
  Require(std::isfinite(estimate) && CellsFor(estimate) > 0, "any counts give an estimate");
}

Seeds CellSeeds() {
  ByteWriter seed;
  seed.Fixed(uint8_t{5});
  for (uint64_t i = 1; i <= 5; ++i) seed.Fixed(Element{i, {i, ~i}});
  seed.Fixed(std::array<uint8_t, 2>{3, 20});
  const std::string whole(seed.view());
  seed.Fixed(Cell::Of({1, {1, ~uint64_t{1}}}));
  return {whole, std::string(seed.view())};
}

}  // namespace

std::vector<Target> PeerTargets() {
  return {{"responder", RunResponder, [] { return Transcripts(/*of_requests=*/true); }},
          {"exchange", RunComparison, [] { return Transcripts(/*of_requests=*/false); }},
          {"cells", RunCells, CellSeeds}};
}

}  // namespace reckon::fuzz
