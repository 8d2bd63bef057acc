first = float(input("First number: "))
second = float(input("Second number: "))
print("Their sum is", first + second)
