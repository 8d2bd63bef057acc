"""Model-written questions, by a writer who saw the tables but not the prompts. Tune nothing on them."""

from benchmarks.tables.data import Question

QUESTIONS: list[Question] = [
    # Filtering
    (
        "notices.csv",
        "How many workers in total are affected by the notices in Irvine?",
        lambda t: t.employees[t.city == "Irvine"].sum(),
    ),
    ("notices.csv", "count the notices with 250 or more employees", lambda t: (t.employees >= 250).sum()),
    ("guests.csv", "How many women paid more than 50?", lambda t: ((t.gender == "female") & (t.price > 50)).sum()),
    (
        "guests.csv",
        "Give me the median price for men in deck class 2.",
        lambda t: t.price[(t.gender == "male") & (t.deck_class == 2)].median(),
    ),
    (
        "vehicles.csv",
        "I'm curious about the Japanese cars in here. Which model has the most horsepower?",
        lambda t: t.model[t.power[t.region == "Japan"].idxmax()],
    ),
    ("vehicles.csv", "avg weight of 6 cylinder cars", lambda t: t.weight[t.cylinders == 6].mean()),
    ("weather.csv", "On how many days did the minimum temperature drop below zero?", lambda t: (t.temp_min < 0).sum()),
    ("weather.csv", "strongest wind on a snowy day?", lambda t: t.wind[t.weather == "snow"].max()),
    ("shares.csv", "What's the lowest price Amazon has in this file?", lambda t: t.price[t.symbol == "AMZN"].min()),
    (
        "harvest.csv",
        "Find the average yield of Trebi, leaving out the Waseca site.",
        lambda t: t["yield"][(t.variety == "Trebi") & (t.site != "Waseca")].mean(),
    ),
    # Grouping
    (
        "notices.csv",
        "Adding up the employees for each city, which city was hit hardest?",
        lambda t: t.groupby("city").employees.sum().idxmax(),
    ),
    ("notices.csv", "which company filed the second most notices", lambda t: t.company.value_counts().index[1]),
    (
        "guests.csv",
        "Which port has the lowest average ticket price?",
        lambda t: t.groupby("port").price.mean().idxmin(),
    ),
    (
        "vehicles.csv",
        "Tell me which region has the best fuel economy on average.",
        lambda t: t.groupby("region").economy.mean().idxmax(),
    ),
    ("vehicles.csv", "How many model names show up more than once?", lambda t: (t.model.value_counts() > 1).sum()),
    (
        "weather.csv",
        "What type of weather comes with the highest average wind speed?",
        lambda t: t.groupby("weather").wind.mean().idxmax(),
    ),
    (
        "shares.csv",
        "ticker with the smallest gap between its highest and lowest price",
        lambda t: (t.groupby("symbol").price.max() - t.groupby("symbol").price.min()).idxmin(),
    ),
    (
        "shares.csv",
        "Work out the mean price per symbol and tell me how much the highest of those means is.",
        lambda t: t.groupby("symbol").price.mean().max(),
    ),
    (
        "harvest.csv",
        "We want to drop one variety next season. Which one has the worst mean yield?",
        lambda t: t.groupby("variety")["yield"].mean().idxmin(),
    ),
    (
        "harvest.csv",
        "How many sites have an average yield above 30?",
        lambda t: (t.groupby("site")["yield"].mean() > 30).sum(),
    ),
    # Dates
    (
        "notices.csv",
        "How many notices were received in October 2015?",
        lambda t: ((t.received_date.dt.year == 2015) & (t.received_date.dt.month == 10)).sum(),
    ),
    (
        "notices.csv",
        "What is the median number of days from notice_date to effective_date?",
        lambda t: (t.effective_date - t.notice_date).dt.days.median(),
    ),
    (
        "notices.csv",
        "Sum the employees for everything with an effective date in the first quarter of 2016.",
        lambda t: t.employees[t.effective_date.between("2016-01-01", "2016-03-31")].sum(),
    ),
    ("vehicles.csv", "how many cars came out after 1977", lambda t: (t.launch_date.dt.year > 1977).sum()),
    (
        "vehicles.csv",
        "In what year was the heaviest vehicle launched?",
        lambda t: t.launch_date[t.weight.idxmax()].year,
    ),
    (
        "weather.csv",
        "Which year had the least total precipitation?",
        lambda t: t.groupby(t.date.dt.year).precipitation.sum().idxmin(),
    ),
    (
        "weather.csv",
        "My sister got married on 16 August 2014 and I remember it being warm. What was the high that day?",
        lambda t: t.temp_max[t.date == "2014-08-16"].item(),
    ),
    (
        "weather.csv",
        "Count the sunny days that fell on a Saturday or Sunday.",
        lambda t: ((t.weather == "sun") & (t.date.dt.dayofweek >= 5)).sum(),
    ),
    ("shares.csv", "IBM average price 2007", lambda t: t.price[(t.symbol == "IBM") & (t.date.dt.year == 2007)].mean()),
    (
        "shares.csv",
        "What was MSFT's price on the most recent date in the data?",
        lambda t: t.price[(t.symbol == "MSFT") & (t.date == t.date.max())].item(),
    ),
    # Missing values
    ("guests.csv", "For how many guests do we not know the age?", lambda t: t.years.isna().sum()),
    ("guests.csv", "What percentage of the guests have a room listed?", lambda t: t.room.notna().mean() * 100),
    ("guests.csv", "average price paid by people with no room recorded", lambda t: t.price[t.room.isna()].mean()),
    ("guests.csv", "Which column has the most blanks?", lambda t: t.isna().sum().idxmax()),
    (
        "guests.csv",
        "If I threw out every row that has an empty cell, how many rows would I have left?",
        lambda t: len(t.dropna()),
    ),
    (
        "guests.csv",
        "Count the female guests where both years and room are missing.",
        lambda t: ((t.gender == "female") & t.years.isna() & t.room.isna()).sum(),
    ),
    ("vehicles.csv", "total number of empty cells in the whole table?", lambda t: t.isna().sum().sum()),
    (
        "vehicles.csv",
        "Some cars have no power value. Which model is the lightest of those?",
        lambda t: t.model[t.weight[t.power.isna()].idxmin()],
    ),
    (
        "vehicles.csv",
        "How many European cars have their economy filled in?",
        lambda t: t.economy[t.region == "Europe"].count(),
    ),
    (
        "vehicles.csv",
        "Treat missing power values as 100 and give me the mean power.",
        lambda t: t.power.fillna(100).mean(),
    ),
]

CHINESE_AND_JAPANESE: list[Question] = [
    # Chinese
    ("vehicles.csv", "重量超过4000的车有多少辆？", lambda t: (t.weight > 4000).sum()),
    ("harvest.csv", "哪个地点的总产量最低？", lambda t: t.groupby("site")["yield"].sum().idxmin()),
    (
        "weather.csv",
        "帮我算一下2013年11月的总降水量。",
        lambda t: t.precipitation[(t.date.dt.year == 2013) & (t.date.dt.month == 11)].sum(),
    ),
    ("guests.csv", "男性客人里，有多少人的 room 是空的？", lambda t: t.room[t.gender == "male"].isna().sum()),
    (
        "shares.csv",
        "我想了解一下 AAPL，它在2008年的最高股价是多少？",
        lambda t: t.price[(t.symbol == "AAPL") & (t.date.dt.year == 2008)].max(),
    ),
    (
        "notices.csv",
        "Boeing Company 的通知一共涉及多少名员工",
        lambda t: t.employees[t.company == "Boeing Company"].sum(),
    ),
    # Japanese
    ("weather.csv", "最高気温が30度以上だった日は何日ありますか？", lambda t: (t.temp_max >= 30).sum()),
    ("notices.csv", "通知の件数がいちばん少ない kind はどれ？", lambda t: t.kind.value_counts().idxmin()),
    (
        "vehicles.csv",
        "1975年に発売された車の平均重量を教えてください。",
        lambda t: t.weight[t.launch_date.dt.year == 1975].mean(),
    ),
    ("guests.csv", "years が空欄になっている人の price の合計を出して。", lambda t: t.price[t.years.isna()].sum()),
    (
        "harvest.csv",
        "品種ごとに比べたいのですが、平均収量が最も高いのはどの品種でしょうか。",
        lambda t: t.groupby("variety")["yield"].mean().idxmax(),
    ),
    (
        "shares.csv",
        "2006年6月のGOOGの株価は？",
        lambda t: t.price[(t.symbol == "GOOG") & (t.date == "2006-06-01")].item(),
    ),
]
