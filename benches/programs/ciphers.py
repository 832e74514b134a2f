def shift(text, key):
    result = ""
    for index, letter in enumerate(text):
        if letter.isalpha():
            base = ord("A") if letter.isupper() else ord("a")
            result += chr((ord(letter) - base + key[index % len(key)]) % 26 + base)
        else:
            result += letter
    return result


def runs(text):
    parts, count = [], 1
    for previous, letter in zip(text, text[1:]):
        if letter == previous:
            count += 1
        else:
            parts.append(previous + str(count))
            count = 1
    return "".join(parts)


text = "The quick brown fox jumps over the lazy dog. Aaa bbb! " * 2000
hidden = shift(text, [3, 1, 4, 1, 5])
anagrams = {}
for word in hidden.lower().split():
    anagrams.setdefault("".join(sorted(word)), set()).add(word)
print(len(runs(hidden)), len(anagrams), sum(1 for word in text.split() if word == word[::-1]))
