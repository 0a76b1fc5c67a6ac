<?php

declare(strict_types=1);

namespace Example;

/** Gives the status to answer with: 200 only for the right password, or else 401, 429 or 503. */
function logIn(Agent $agent, \PDO $database, string $name, #[\SensitiveParameter] string $password): int
{
    $name = strtolower($name);
    $find = $database->prepare('SELECT name, password FROM users WHERE name = ?');
    $find->execute([$name]);
    $user = $find->fetch(\PDO::FETCH_ASSOC);
    // A collation may find bob for bób, and their shared rate would show that he exists.
    $stored = $user && strtolower($user['name']) === $name ? $user['password'] : null;
    try {
        $replacement = $agent->verify($name, $password, $stored);
    } catch (AgentException $refusal) {
        $status = match ($refusal->reason) {
            'wrong_password', 'password_too_long', 'too_large' => 401,
            'throttled' => 429,
            default => 503,
        };
        if ($status === 503) {
            error_log($refusal->getMessage());
        }
        return $status;
    }
    if ($replacement !== null) {
        // Only where the old value is still stored, so that this undoes no change of password.
        $replace = $database->prepare('UPDATE users SET password = ? WHERE name = ? AND password = ?');
        $replace->execute([$replacement, $name, $stored]);
    }
    return 200;
}
