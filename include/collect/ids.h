#pragma once

namespace collect {

/// A CPU's number. `any` stands for records that follow one thread wherever it runs.
enum class Cpu : int { any = -1 };
/// A process, as numbered in the caller's pid namespace.
enum class Pid : int {};
/// A thread, as numbered in the caller's pid namespace.
enum class Tid : int {};

constexpr int number(Cpu cpu) { return static_cast<int>(cpu); }
constexpr int number(Pid pid) { return static_cast<int>(pid); }
constexpr int number(Tid tid) { return static_cast<int>(tid); }

constexpr Tid main_thread(Pid pid) { return Tid{number(pid)}; }

}  // namespace collect
