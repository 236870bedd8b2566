#include "common/base/hold.h"

#include <algorithm>
#include <span>
#include <vector>

#include "common/base/clock.h"
#include "common/base/condition.h"
#include "common/base/workers.h"

namespace reckon {
namespace {

// Most file locks end by themselves within this time, and their work then loses nothing. The others
// get as long again after they have been interrupted.
constexpr absl::Duration kFileLockPatience = absl::Seconds(1);

struct Registry {
  absl::Mutex mutex;
  Condition changed;
  std::vector<const Hold*> holds ABSL_GUARDED_BY(mutex);
  bool suspending ABSL_GUARDED_BY(mutex) = false;
};

// It is never destroyed, since a signal may come while the process exits.
Registry& TheRegistry() {
  static auto* const registry = new Registry();
  return *registry;
}

}  // namespace

Hold::Hold(Kind kind, std::function<void()> give_up) : kind_(kind), give_up_(std::move(give_up)) {
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(&registry.mutex);
  // A thread that has a file lock may need to read elsewhere before it can let go of that.
  const auto is_own_lock = [this](const Hold* other) {
    return other->kind_ == Kind::kFileLock && other->taker_ == taker_;
  };
  const auto may_hold = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(registry.mutex) {
    return !registry.suspending || std::ranges::any_of(registry.holds, is_own_lock);
  };
  registry.changed.Await(registry.mutex, may_hold, /*stop=*/{});
  registry.holds.push_back(this);
}

Hold::~Hold() {
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(&registry.mutex);
  std::erase(registry.holds, this);
  registry.changed.NotifyAll();
}

void Hold::GiveUpAllDuring(absl::FunctionRef<void()> pause) {
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(&registry.mutex);
  registry.suspending = true;
  const auto is_lock = [](const Hold* hold) { return hold->kind_ == Kind::kFileLock; };
  const auto unlocked = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(registry.mutex) {
    return std::ranges::none_of(registry.holds, is_lock);
  };
  const auto await_unlocked = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(registry.mutex) {
    return registry.changed.Await(registry.mutex, unlocked, {}, SteadyNow() + kFileLockPatience);
  };
  if (!await_unlocked()) {
    for (const Hold* hold : registry.holds) {
      if (is_lock(hold)) hold->give_up_();
    }
    await_unlocked();
  }
  const std::span<const Hold* const> left(registry.holds);
  InParallel(left.size(), left.size(), [&](size_t i) { left[i]->give_up_(); });
  pause();
  registry.suspending = false;
  registry.changed.NotifyAll();
}

absl::Status Hold::GivenUp() {
  return Fail(Reason::kScanInterrupted,
              "Reckon was suspended, and gave up its transaction; run it again");
}

}  // namespace reckon
