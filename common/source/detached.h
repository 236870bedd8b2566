#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <type_traits>

#include "common/base/signals.h"

namespace reckon {

// Runs a library call that cannot be interrupted on a thread of its own, and returns its result.
// Returns nothing if `patience` runs out or `stop` fires first. The call is then left to finish by
// itself, so `work` must own all that it uses.
template <typename Work>
std::optional<std::invoke_result_t<Work>> RunDetached(absl::Duration patience,
                                                      const std::stop_token& stop, Work work) {
  struct Outcome {
    std::optional<std::invoke_result_t<Work>> result;
    std::atomic<bool> is_ready = false;
    std::stop_source wake;
  };
  if (stop.stop_requested()) return std::nullopt;
  const auto outcome = std::make_shared<Outcome>();
  std::thread thread([outcome, owned = std::move(work)] {
    outcome->result.emplace(owned());
    outcome->is_ready = true;
    outcome->wake.request_stop();
  });
  const std::stop_callback forward(stop, [&outcome] { outcome->wake.request_stop(); });
  Sleep(patience, outcome->wake.get_token());
  if (!outcome->is_ready) {
    thread.detach();
    return std::nullopt;
  }
  thread.join();
  return std::move(outcome->result);
}

}  // namespace reckon
