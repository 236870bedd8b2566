#include "common/source/watch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "common/base/units.h"
#include "common/source/detached.h"

namespace reckon {
namespace {

using State = Sighting::State;

// A session that looks stuck may have just sent its answer, so it must look so twice, and the
// answer then gets a little more time to arrive.
constexpr absl::Duration kSecondLook = absl::Seconds(4);
constexpr absl::Duration kLastChance = absl::Seconds(1);
constexpr absl::Duration kLongestBetweenLooks = absl::Seconds(20);
// From outside, a process that was stopped while it computed looks like one that is computing.
constexpr absl::Duration kLongestWithoutChange = absl::Hours(1);

// Less than the 10 s after which the libraries give up connecting, so that a server that does not
// answer is not taken for one that refuses.
constexpr absl::Duration kLookPatience = absl::Seconds(9);
constexpr absl::Duration kControlPatience = absl::Seconds(5);

void Tell(std::shared_ptr<const SessionControl> control, void (SessionControl::*order)() const) {
  if (control == nullptr) return;
  RunDetached(kControlPatience, {}, [owned = std::move(control), order] {
    ((*owned).*order)();
    return true;
  });
}

}  // namespace

std::optional<Sighting> Silence::Extend(absl::Duration waited, absl::FunctionRef<Sighting()> look) {
  length_ += waited;
  if (length_ < next_look_) return std::nullopt;
  if (is_frozen_) return last_;
  const Sighting before = std::exchange(last_, look());
  if (last_.activity != before.activity) last_change_ = length_;
  const bool looks_stuck = last_.state != State::kMayBeWorking;
  is_frozen_ = (looks_stuck && before.state != State::kMayBeWorking) ||
               length_ - last_change_ >= kLongestWithoutChange;
  const absl::Duration pause = looks_stuck ? kSecondLook : std::min(length_, kLongestBetweenLooks);
  next_look_ = length_ + (is_frozen_ ? kLastChance : pause);
  return std::nullopt;
}

Watch::Watch(std::string engine, int socket)
    : engine_(std::move(engine)), socket_(fcntl(socket, F_DUPFD_CLOEXEC, 0)) {}

absl::StatusOr<bool> Watch::Await(short events, absl::Duration patience) {
  if (failure_.ok() && stop_.stop_requested()) {
    failure_ = Cancelled();
    Cancel();
  }
  if (!socket_.valid()) failure_.Update(Fail(Reason::kDatabaseUnavailable, "too many open files"));
  RETURN_IF_ERROR(failure_);
  pollfd socket{.fd = socket_.get(), .events = events};
  const int ready = poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(patience)));
  if (ready > 0) {
    silence_ = {};
    return true;
  }
  // Only the waits are added up, so time in which this process did not listen never counts.
  if (ready == 0) RETURN_IF_ERROR(failure_ = NoteSilence(patience));
  return false;
}

absl::Status Watch::NoteSilence(absl::Duration waited) {
  const std::optional<Sighting> frozen = silence_.Extend(waited, [this] {
    return RunDetached(kLookPatience, stop_, [control = control_] { return control->Look(); })
        .value_or(Sighting{State::kUnreachable, "the server answers no new connection either"});
  });
  if (control_ == nullptr && silence_.length() >= kControlPatience)
    return Fail(Reason::kDatabaseUnavailable, "{}: the server does not answer", engine_);
  if (!frozen) return absl::OkStatus();
  Shut();
  if (frozen->state != State::kUnreachable) Tell(control_, &SessionControl::Terminate);
  return Fail(Reason::kDatabaseUnavailable,
              "{}: the connection has frozen: nothing came for {}, and {}", engine_,
              RoughDuration(silence_.length()), frozen->activity);
}

void Watch::NoteBusy() {
  // A connection with no control serves another's, which may be giving up its own hold just now.
  if (hold_ || control_ == nullptr) return;
  hold_.emplace(Hold::Kind::kSession, [this] {
    was_suspended_ = true;
    Cancel();
  });
}

void Watch::Shut() const { shutdown(socket_.get(), SHUT_RDWR); }

void Watch::Cancel() {
  if (was_cancelled_.exchange(true)) return;
  // In this order, since a pooler forgets the session of a client that has left.
  Tell(control_, &SessionControl::Cancel);
  Shut();
}

absl::Status Watch::Explain(const absl::Status& status) const {
  if (status.ok()) return status;
  if (!failure_.ok()) return failure_;
  return was_suspended_ ? Hold::GivenUp() : status;
}

}  // namespace reckon
