// Kinds of options that CLI11 lacks.
#pragma once

#include <CLI/CLI.hpp>

#include "common/base/status.h"

namespace reckon {

// An option that takes one of a few words.
template <typename T>
CLI::Option* AddChoice(CLI::App& app, const std::string& name,
                       std::vector<std::pair<std::string, T>> choices, T& out,
                       const std::string& help) {
  std::vector<std::string> words(choices.size());
  std::ranges::transform(choices, words.begin(), &std::pair<std::string, T>::first);
  const auto set = [choices, &out](const std::string& word) {
    out = std::ranges::find(choices, word, &std::pair<std::string, T>::first)->second;
  };
  return app.add_option_function<std::string>(name, set, help)
      ->check(CLI::IsMember(words))
      ->type_name("")
      ->default_str(words.front());
}

template <typename T, typename Setter>
CLI::Option* AddParsed(CLI::App& app, const std::string& name,
                       absl::StatusOr<T> (*parse)(std::string_view), Setter set,
                       const std::string& value_name, const std::string& help) {
  const auto read = [name, parse, set](const std::string& text) {
    const absl::StatusOr<T> parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, MessageOf(parsed.status()));
    set(*parsed);
  };
  return app.add_option_function<std::string>(name, read, help)->type_name(value_name);
}

// A setter for AddParsed().
template <typename T>
auto Into(T& out) {
  return [&out](auto value) { out = value; };
}

// Takes one value each time it is given, so that it does not swallow what follows it.
inline CLI::Option* AddRepeated(CLI::App& app, const std::string& name,
                                std::vector<std::string>& out, const std::string& value_name,
                                const std::string& help) {
  return app.add_option(name, out, help)->allow_extra_args(false)->type_name(value_name);
}

}  // namespace reckon
