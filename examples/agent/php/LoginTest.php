<?php

declare(strict_types=1);

namespace Example;

use PHPUnit\Framework\TestCase;

/** The repository's .ci/agent starts the agents, and names their sockets. */
final class LoginTest extends TestCase
{
    private Agent $agent;
    private \PDO $database;

    public static function setUpBeforeClass(): void
    {
        require_once __DIR__ . '/Agent.php';
        require_once __DIR__ . '/AgentException.php';
        require_once __DIR__ . '/login.php';
    }

    protected function setUp(): void
    {
        $this->agent = new Agent(getenv('AGENT_SOCKET'));
        $this->database = new \PDO('sqlite::memory:');
        $this->database->exec('CREATE TABLE users (name TEXT COLLATE RTRIM, password TEXT)');
        $this->add('alice', password_hash('hunter2', PASSWORD_BCRYPT));
    }

    public function testALoginMigratesABcryptUser(): void
    {
        $this->assertSame(401, $this->logIn('alice', 'guess'));
        $this->assertSame(200, $this->logIn('Alice', 'hunter2'));
        $stored = $this->database->query('SELECT password FROM users')->fetchColumn();
        $this->assertStringStartsWith('$dmoprf$', $stored);
        $this->assertSame(200, $this->logIn('alice', 'hunter2'));
    }

    public function testEveryByteOfANewPasswordCounts(): void
    {
        $this->add('bob', $this->agent->hash("caf\xe9"));
        $this->assertSame(200, $this->logIn('bob', "caf\xe9"));
        $this->assertSame(401, $this->logIn('bob', "caf\xe8"));
        $this->assertSame(401, $this->logIn('bob', str_repeat('x', 70_000)));
        $this->assertSame(401, $this->logIn('bob', str_repeat('x', 270_000)));
    }

    public function testALockedAccountAndAnotherSpellingAreUnknownUsers(): void
    {
        $this->add('carol', '!');
        $this->assertSame(401, $this->logIn('carol', 'guess'));
        $this->assertSame(401, $this->logIn('alice ', 'hunter2'));
    }

    public function testAnUnknownUserIsThrottled(): void
    {
        $statuses = array_map(fn () => $this->logIn('elephant', 'guess'), range(1, 6));
        $this->assertSame([401, 401, 401, 401, 401, 429], $statuses);
    }

    public function testAnOutageIsNoWrongPassword(): void
    {
        foreach ([getenv('STRANDED_AGENT_SOCKET'), __DIR__ . '/absent.sock'] as $socket) {
            $this->assertSame(503, logIn(new Agent($socket), $this->database, 'alice', 'hunter2'));
        }
    }

    private function add(string $name, string $stored): void
    {
        $this->database->prepare('INSERT INTO users VALUES (?, ?)')->execute([$name, $stored]);
    }

    private function logIn(string $name, string $password): int
    {
        return logIn($this->agent, $this->database, $name, $password);
    }
}
