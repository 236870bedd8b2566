#include <gtest/gtest.h>

#include <functional>

#include "common/source/watch.h"

namespace reckon {
namespace {

using State = Sighting::State;

// How long a silence is borne, up to a day. `look` is given the number of earlier looks.
absl::Duration Borne(const std::function<Sighting(int)>& look) {
  Silence silence;
  int looks = 0;
  while (silence.length() < absl::Hours(24) &&
         !silence.Extend(absl::Seconds(1), [&] { return look(looks++); })) {
  }
  return silence.length();
}

TEST(Silence, EndsSoonIfNoAnswerIsOnItsWay) {
  for (const State state : {State::kStuck, State::kUnreachable})
    EXPECT_EQ(Borne([&](int) { return Sighting{state}; }), absl::Seconds(15));
}

TEST(Silence, OneBadSightingProvesNothing) {
  const auto now_and_then = [](int looks) {
    return looks % 2 == 0 ? Sighting{State::kUnreachable, "overloaded"} : Sighting{};
  };
  EXPECT_EQ(Borne(now_and_then), absl::Hours(24));
}

TEST(Silence, LastsForAsLongAsTheSessionShowsSignsOfLife) {
  const auto sorting = [](int looks) {
    return Sighting{State::kMayBeWorking, looks % 100 == 0 ? "reading" : "computing"};
  };
  EXPECT_EQ(Borne(sorting), absl::Hours(24));
}

TEST(Silence, EndsAfterAnHourWithNoSignEitherWay) {
  EXPECT_EQ(absl::ToInt64Minutes(Borne([](int) { return Sighting{}; })), 60);
}

}  // namespace
}  // namespace reckon
