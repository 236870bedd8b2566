// Bounds every wait for a database server, without failing a query that is merely slow.
#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "common/base/file.h"
#include "common/base/hold.h"

namespace reckon {

// What a server says of a session from which nothing arrives.
struct Sighting {
  enum class State {
    // It is running its query, or nothing shows that it is not.
    kMayBeWorking,
    // It is gone, stopped, or waiting for its client: no answer is on its way.
    kStuck,
    // The server does not answer a new connection either.
    kUnreachable,
  };

  State state = State::kMayBeWorking;
  // For a message. A change in it also shows that the session is alive.
  std::string activity = "the server does not say what the session is doing";
};

// Reaches one session from outside, over a new connection for each call. The calls may block, and
// may outlast the session's own connection. Thread-safe.
class SessionControl {
 public:
  virtual ~SessionControl() = default;

  virtual Sighting Look() const = 0;
  // Stops its query. A server that is not sending would not notice the connection closing, and
  // would keep its snapshot.
  virtual void Cancel() const = 0;
  // Ends the session, for a connection whose closing may never reach the server.
  virtual void Terminate() const = 0;
};

// Judges one stretch of silence. A frozen connection and a long sort sound alike, so from time to
// time the server is asked which of the two it is. It has no clock, and does no I/O.
class Silence {
 public:
  // Adds time that was spent waiting in vain. If the connection is to be given up, returns the
  // sighting that says why.
  std::optional<Sighting> Extend(absl::Duration waited, absl::FunctionRef<Sighting()> look);

  absl::Duration length() const { return length_; }

 private:
  absl::Duration length_;
  absl::Duration next_look_ = absl::Seconds(10);
  Sighting last_;
  // The length of the silence when the session's activity last changed.
  absl::Duration last_change_;
  bool is_frozen_ = false;
};

// Does the waiting for one connection. It cuts the connection if that freezes, if the stop token
// fires, or if the process is suspended within a transaction. Not thread-safe, but for Shut().
class Watch {
 public:
  // `engine` begins its messages. Until it has a control, a few seconds of silence are a failure.
  Watch(std::string engine, int socket);

  // Call it while the connection is idle.
  void set_control(std::shared_ptr<const SessionControl> control) { control_ = std::move(control); }
  void set_stop(std::stop_token stop) { stop_ = std::move(stop); }

  // Returns whether the socket became ready for one of these poll() events within `patience`, which
  // should be short: the stop token is checked once for each call. A failure is for good.
  absl::StatusOr<bool> Await(short events, absl::Duration patience = absl::Milliseconds(50));

  // Call the first before anything is sent, and the second once no transaction is open.
  void NoteBusy();
  void NoteIdle() { hold_.reset(); }

  // Makes every read and write fail at once.
  void Shut() const;
  // Stops the session's query, and shuts the connection. Only the first call does anything.
  void Cancel();

  // If the connection was cut from this side, replaces the library's failure with the reason.
  absl::Status Explain(const absl::Status& status) const;

 private:
  absl::Status NoteSilence(absl::Duration waited);

  const std::string engine_;
  // A duplicate, since the library may close its own and the number may then be used again.
  const Descriptor socket_;
  std::shared_ptr<const SessionControl> control_;
  std::stop_token stop_;
  Silence silence_;
  absl::Status failure_;
  std::atomic<bool> was_cancelled_ = false;
  std::atomic<bool> was_suspended_ = false;
  std::optional<Hold> hold_;
};

}  // namespace reckon
