<?php

declare(strict_types=1);

namespace Example;

/** Any outcome but success. */
final class AgentException extends \RuntimeException
{
    /**
     * @param string $reason The agent's code, such as wrong_password.
     * @param ?int $retryAfter Seconds, if waiting is known to help.
     */
    public function __construct(
        public readonly string $reason,
        string $message,
        public readonly ?int $retryAfter = null,
    ) {
        parent::__construct("dmoprf agent: $reason: $message");
    }
}
