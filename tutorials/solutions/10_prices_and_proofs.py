# %% [markdown]
# # Solutions to tutorial 10

# %%
from margins.course import check

# %% [markdown]
# **10.1** The nearest two points alone give $w = (0, 2)$ and $b = -1$, which misclassifies $(2, 0)$. So make all three
# active: $b = -1$ and $w = (1, 2)$. Then $w = \alpha_2 (2, 0) + \alpha_3 (0, 1)$, and $\alpha_1 = \alpha_2 + \alpha_3$.
# None is negative.

# %%
check("10.1", [5 / 2, 1 / 2, 2])

# %% [markdown]
# **10.2** Wood and labour meet at $t = 4$ and $s = 2$, where demand has room to spare and so has no price. The
# derivatives in $t$ and $s$ give $2\lambda_1 + \lambda_2 = 4$ and $\lambda_1 + 2\lambda_2 = 3$. Both prices are
# positive, which proves the corner optimal.

# %%
check("10.2", [5 / 3, 2 / 3, 0])

# %% [markdown]
# **10.3** The prices stay as long as the same constraints are active. With $u$ more wood, the corner is at
# $t = 4 + 2u/3$ and $s = 2 - u/3$, and it meets $t \le 4.5$ first.

# %%
check("10.3", 3 / 4)

# %% [markdown]
# **10.4** Cancelling $b$ needs $\lambda_1 - \lambda_2 + \lambda_3 = 0$, and cancelling $w$ needs
# $-\lambda_2 + 3\lambda_3 = 0$. The constraints then add up to $0 \ge 6$. Divided by 3, the multipliers say that
# $1 = \frac23 \cdot 0 + \frac13 \cdot 3$: the point of class $-1$ lies in the convex hull of the other class.

# %%
check("10.4", [2, 3, 1])

# %% [markdown]
# **10.5** The constraint forces $x_2 = 0$, so the value is 5. In the Lagrangian, take $x_2 = 2$ and let $x_1$ grow. The
# constraint's term is about $2\lambda/x_1$, which vanishes, so every multiplier gives the bound 1. No point meets the
# constraint strictly.

# %%
check("10.5", [5, 1])
