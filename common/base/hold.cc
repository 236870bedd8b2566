#include "common/base/hold.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "common/base/workers.h"

namespace reckon {
namespace {

// Most file locks end by themselves within this time, and their work then loses nothing. The others
// get as long again after they have been interrupted.
constexpr std::chrono::seconds kFileLockPatience(1);

struct Registry {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<const Hold*> holds;
  bool suspending = false;
};

// It is never destroyed, since a signal may come while the process exits.
Registry& TheRegistry() {
  static auto* const registry = new Registry();
  return *registry;
}

}  // namespace

Hold::Hold(Kind kind, std::function<void()> give_up) : kind_(kind), give_up_(std::move(give_up)) {
  Registry& registry = TheRegistry();
  std::unique_lock lock(registry.mutex);
  // A thread that has a file lock may need to read elsewhere before it can let go of that.
  const auto is_own_lock = [this](const Hold* other) {
    return other->kind_ == Kind::kFileLock && other->taker_ == taker_;
  };
  registry.changed.wait(lock, [&] {
    return !registry.suspending || std::ranges::any_of(registry.holds, is_own_lock);
  });
  registry.holds.push_back(this);
}

Hold::~Hold() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::erase(registry.holds, this);
  registry.changed.notify_all();
}

void Hold::GiveUpAllDuring(absl::FunctionRef<void()> pause) {
  Registry& registry = TheRegistry();
  std::unique_lock lock(registry.mutex);
  registry.suspending = true;
  const auto is_lock = [](const Hold* hold) { return hold->kind_ == Kind::kFileLock; };
  const auto unlocked = [&] { return std::ranges::none_of(registry.holds, is_lock); };
  if (!registry.changed.wait_for(lock, kFileLockPatience, unlocked)) {
    for (const Hold* hold : registry.holds) {
      if (is_lock(hold)) hold->give_up_();
    }
    registry.changed.wait_for(lock, kFileLockPatience, unlocked);
  }
  const std::vector<const Hold*>& left = registry.holds;
  InParallel(left.size(), left.size(), [&](size_t i) { left[i]->give_up_(); });
  pause();
  registry.suspending = false;
  registry.changed.notify_all();
}

absl::Status Hold::GivenUp() {
  return Fail(Reason::kScanInterrupted,
              "Reckon was suspended, and gave up its transaction; run it again");
}

}  // namespace reckon
