// Lets the process be suspended, as by Ctrl-Z, without keeping anyone else waiting.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <thread>

#include "common/base/status.h"

namespace reckon {

// Stands for a snapshot or a lock, for as long as this process has it. Create it before taking
// that: the constructor waits while the process is being suspended.
class Hold {
 public:
  enum class Kind {
    // Another thread can end it, by cutting the connection to the server.
    kSession,
    // Only the thread that took it can end it, so `give_up` just interrupts that thread's work.
    kFileLock,
  };

  // `give_up` runs on another thread, never after the destructor has returned. It must not create
  // or destroy a Hold.
  Hold(Kind kind, std::function<void()> give_up);
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold();

  // Gives up every hold, and runs `pause` while no new one can be taken.
  static void GiveUpAllDuring(absl::FunctionRef<void()> pause);

  // The failure of work whose hold was given up. A read may start over.
  static absl::Status GivenUp();

 private:
  const Kind kind_;
  const std::function<void()> give_up_;
  const std::thread::id taker_ = std::this_thread::get_id();
};

}  // namespace reckon
