<?php

declare(strict_types=1);

namespace Example;

/** Calls `dmoprf agent` on its socket. */
final class Agent
{
    public function __construct(private readonly string $socket)
    {
    }

    /**
     * Makes a record, in place of password_hash().
     *
     * @throws AgentException
     */
    public function hash(#[\SensitiveParameter] string $password): string
    {
        return $this->post('/v1/hash', ['password' => ['hex' => bin2hex($password)]])['record'];
    }

    /**
     * Returns only for a match, with any record to store in place of $stored.
     *
     * @param ?string $stored A record, an older hash, or null for an unknown user.
     * @throws AgentException
     */
    public function verify(
        string $name,
        #[\SensitiveParameter] string $password,
        #[\SensitiveParameter] ?string $stored,
    ): ?string {
        // As hex, since json_encode() refuses bytes that are not UTF-8.
        return $this->post('/v1/verify', [
            'name' => ['hex' => bin2hex($name)],
            'password' => ['hex' => bin2hex($password)],
            'stored' => $stored,
        ])['replacement'];
    }

    /**
     * @param array<string, mixed> $fields
     * @return array<string, mixed>
     */
    private function post(string $path, #[\SensitiveParameter] array $fields): array
    {
        $curl = curl_init("http://localhost$path");
        curl_setopt_array($curl, [
            CURLOPT_UNIX_SOCKET_PATH => $this->socket,
            CURLOPT_PROXY => '',
            CURLOPT_HTTPHEADER => ['Content-Type: application/json'],
            CURLOPT_POSTFIELDS => json_encode($fields, JSON_INVALID_UTF8_SUBSTITUTE),
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_TIMEOUT => 60,
        ]);
        $body = curl_exec($curl);
        $answer = is_string($body) ? json_decode($body, true) : null;
        if (!is_array($answer)) {
            throw new AgentException('unavailable', 'no answer: ' . curl_error($curl));
        }
        if (curl_getinfo($curl, CURLINFO_RESPONSE_CODE) !== 200) {
            throw new AgentException($answer['code'], $answer['message'], $answer['retry_after'] ?? null);
        }
        return $answer;
    }
}
